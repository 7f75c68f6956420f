"""Draws the README's chart: how many times as fast as each peer, in the rows with a target."""

from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from checkout import ROOT

from .page import hardware
from .rows import times

CHART = ROOT / "docs" / "images" / "benchmark.svg"
INK, FAINT = "#24292f", "#6e7781"
AHEAD, BEHIND = "#0072b2", "#e69f00"  # distinct to colour-blind eyes too
PEERS = ("Embree", "scene.ray_cast", "Cycles")
LEFT_OUT = ("materials", "objects", "parts", ".ply")  # beside Embree, two scenes are enough
STYLE: Any = {"font.size": 10, "text.color": INK, "svg.hashsalt": "raypick"}

Figures = dict[str, str]  # a row of the page, by heading


def draw(rows: list[Figures]) -> None:
    panels = {peer: shown for peer in PEERS if (shown := _rows_beside(peer, rows))}
    if not panels:
        return
    heights = [len(shown) + 0.6 for shown in panels.values()]
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(9.5, 0.26 * sum(heights) + 1.3), layout="constrained")
        grid = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)
        for axes, (peer, shown) in zip(grid.flat, panels.items(), strict=True):
            _draw_bars(axes, shown, f"Times as fast as {peer}")
        axes.set_xlabel(f"Log scale. {hardware()}", loc="right", color=FAINT, size=8)
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def _rows_beside(peer: str, rows: list[Figures]) -> list[Figures]:
    return [
        row
        for row in rows
        if row["Compared with"] == peer
        and row["Target"]
        and not (peer == "Embree" and any(word in row["Scene"] for word in LEFT_OUT))
    ]


def _draw_bars(axes: Any, rows: list[Figures], title: str) -> None:
    ratios = [float(row["Ratio"].removesuffix("x").replace(",", "")) for row in rows]
    colours = [AHEAD if ratio >= 1 else BEHIND for ratio in ratios]
    places = range(len(rows))
    axes.set_xscale("log")
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], 0.75, left=1, color=colours)
    axes.bar_label(bars, [row["Ratio"] for row in rows], padding=3, size=9)
    axes.set_title(title, loc="left", weight="bold")
    axes.set_yticks(places, [f"{row['Work']} ({row['Scene']})" for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.use_sticky_edges = False
    axes.margins(x=0.13)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.xaxis.set_major_formatter(lambda ratio, _: times(ratio))
    axes.xaxis.set_minor_formatter("")
    axes.tick_params(which="both", length=0)
    axes.tick_params(axis="x", labelcolor=FAINT)
    axes.spines[:].set_visible(False)
