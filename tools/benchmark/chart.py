"""One chart of all networks: our speed over the best peer's, in a panel for each batch size."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmark.results import Results
from errors import InputError

OUR_COLOUR = "#1f6feb"
PEER_COLOUR = "#adb5bd"
WIDTH_INCHES = 8
ROW_INCHES = 0.26
TITLE_ROWS = 3
ROOM_FOR_LABELS = 1.15
HIDES_THE_LINE = {"color": "white", "pad": 1}

Ratios = dict[str, dict[int, float]]  # By row's label, then by batch.


def draw_panel(axes: Axes, ratios: Ratios, batch: int) -> None:
    for row, by_batch in enumerate(ratios.values()):
        if (ratio := by_batch.get(batch)) is not None:
            bar = axes.barh(row, ratio, color=OUR_COLOUR if ratio >= 1 else PEER_COLOUR)
            axes.bar_label(bar, [f"{ratio:.2f}x"], padding=4, bbox=HIDES_THE_LINE)
    axes.axvline(1, color="black", linewidth=0.8, zorder=0)
    axes.set_title(f"Batch {batch}", loc="left", fontsize=10)
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.set_ylim(len(ratios) - 0.4, -0.6)
    axes.set_xlim(0, ROOM_FOR_LABELS * max(1, *(max(row.values()) for row in ratios.values())))
    axes.set_xticks([1], ["best peer"])
    axes.tick_params(length=0)
    axes.set_frame_on(False)


def save_chart(runs: Sequence[Results], path: Path) -> None:
    devices: dict[str, Ratios] = {}
    for results in runs:
        for case in results.cases:
            if paired := case.standing("resident").ratios:
                ratios = devices.setdefault(results.device, {})
                ratios.setdefault(f"{case.network} {case.precision}", {})[case.batch] = median(
                    paired
                )
    if not devices:
        raise InputError(
            "no network has a resident time from both us and a peer, so there is no chart"
        )

    rows = [TITLE_ROWS + len(ratios) for ratios in devices.values()]
    figure = Figure((WIDTH_INCHES, ROW_INCHES * sum(rows)), layout="constrained")
    grid = figure.add_gridspec(len(devices), height_ratios=rows)
    for index, (device, ratios) in enumerate(devices.items()):
        part = figure.add_subfigure(grid[index])
        part.suptitle(f"Our speed over the best peer's: {device}", fontsize=10)
        batches = sorted({batch for by_batch in ratios.values() for batch in by_batch})
        panels = part.subplots(1, len(batches), sharey=True, squeeze=False)[0]
        for axes, batch in zip(panels, batches, strict=True):
            draw_panel(axes, ratios, batch)
    # Text stays text, and the same results give the same file.
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cnn_cifar"})
    with settings, path.open("xb") as file:
        figure.savefig(file, format="svg", metadata={"Date": None})
