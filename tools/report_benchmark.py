#!/usr/bin/env python3
"""Prints the files that run_benchmark.py saved as Markdown tables, and draws their chart."""

import argparse
from pathlib import Path

from benchmark.chart import save_chart
from benchmark.results import Results
from benchmark.tables import markdown
from errors import run_tool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="JSON files, one for each run")
    parser.add_argument("--chart", type=Path, help="the SVG file to make")
    arguments = parser.parse_args()

    runs = [Results.load(path) for path in arguments.results]
    if arguments.chart:
        save_chart(runs, arguments.chart)
    print(*map(markdown, runs), sep="\n\n")


if __name__ == "__main__":
    run_tool(main)
