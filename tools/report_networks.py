#!/usr/bin/env python3
"""Prints the files that benchmark_networks.py saved as Markdown, and draws their chart."""

import argparse
from pathlib import Path

from benchmark.zoo.chart import save_chart
from benchmark.zoo.results import ZooResults
from benchmark.zoo.tables import markdown
from errors import run_tool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="JSON files, one for each run")
    parser.add_argument("--chart", type=Path, help="the SVG file to make")
    arguments = parser.parse_args()

    runs = [ZooResults.load(path) for path in arguments.results]
    if arguments.chart:
        save_chart(runs, arguments.chart)
    print(*map(markdown, runs), sep="\n\n")


if __name__ == "__main__":
    run_tool(main)
