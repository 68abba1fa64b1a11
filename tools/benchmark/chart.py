"""Results as a bar chart: a panel for each saved run, a group of bars for each precision."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmark.results import US, Results
from benchmark.summary import ENGINE_NAMES, rankings

OUR_COLOUR = "#1f6feb"
PEER_COLOUR = "#adb5bd"
WIDTH_INCHES = 8
ROW_INCHES = 0.26
TITLE_ROWS = 2


def row_count(results: Results) -> int:
    groups = rankings(results.findings.measurements).values()
    return TITLE_ROWS + sum(len(ranking) + 1 for ranking in groups)


def draw_panel(axes: Axes, results: Results) -> None:
    labels: dict[int, str] = {}
    for group, ranking in enumerate(rankings(results.findings.measurements).values()):
        for score in ranking:
            row = len(labels) + group  # Leaves an empty row between precisions.
            labels[row] = f"{ENGINE_NAMES[score.engine]} {score.precision}"
            colour = OUR_COLOUR if score.engine == US else PEER_COLOUR
            bar = axes.barh(row, score.images_per_second, color=colour)
            axes.bar_label(bar, [f"{score.images_per_second:,.0f}"], padding=4)
    axes.set_title(f"Images per second: {results.device}", loc="left", fontsize=10, wrap=True)
    axes.set_yticks(list(labels), list(labels.values()))
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.set_frame_on(False)


def save_chart(runs: Sequence[Results], path: Path) -> None:
    rows = [row_count(results) for results in runs]
    figure = Figure((WIDTH_INCHES, ROW_INCHES * sum(rows)), layout="constrained")
    grid = figure.add_gridspec(len(runs), height_ratios=rows)
    for index, results in enumerate(runs):
        draw_panel(figure.add_subplot(grid[index]), results)
    save_svg(figure, path)


def save_svg(figure: Figure, path: Path) -> None:
    # Text stays text, and the same results give the same file.
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": US})
    with settings, path.open("xb") as file:
        figure.savefig(file, format="svg", metadata={"Date": None})
