"""Draws the README's chart: how many times as fast as each peer."""

import re
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch

from checkout import ROOT

from .page import hardware
from .rows import Row, times

CHART = ROOT / "docs" / "images" / "benchmark.svg"
INK, FAINT = "#24292f", "#6e7781"
# By a word of the scene's label. The colours stay distinct to colour-blind eyes.
SCENES = {
    "scan": ("Dense scan", "#0072b2"),
    "room": ("Room of boxes and beams", "#e69f00"),
    "objects": ("10,000 objects", "#009e73"),
    "instances": ("100,000 instances", "#cc79a7"),
}
# Loops over many objects take hours, and would dwarf every other bar.
DWARFING = re.compile(r"loop .* objects")
STYLE: Any = {"font.size": 10, "text.color": INK, "svg.hashsalt": "raypick"}


def draw(rows: Any) -> None:
    shown = [row for row in rows if row.target and row.target > 1 and _scene_of(row)]
    against_embree = [row for row in shown if row.peer == "Open3D"]
    against_blender = [
        row
        for row in shown
        if "scene.ray_cast" in row.peer and not DWARFING.search(f"{row.peer} {row.scene}")
    ]
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(10.5, 4.6), layout=ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.1))
        left, right = figure.subplots(1, 2)
        _draw_bars(left, against_embree, "Times as fast as Embree (Open3D)", "linear")
        _draw_bars(right, against_blender, "Times as fast as scene.ray_cast", "log")
        keys = [Patch(color=colour, label=name) for name, colour in SCENES.values()]
        figure.legend(handles=keys, loc="outside lower left", ncols=len(keys), frameon=False)
        figure.text(0.99, 0.03, hardware(), ha="right", color=FAINT, size=8)
        CHART.parent.mkdir(exist_ok=True)
        figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def _scene_of(row: Row) -> tuple[str, str] | None:
    return next((SCENES[word] for word in row.scene.split() if word in SCENES), None)


def _draw_bars(axes: Any, rows: list[Row], title: str, scale: str) -> None:
    ticks, top = {}, 0.0
    for work in dict.fromkeys(row.work for row in rows):
        bars = [(row.ratio, _scene_of(row)) for row in rows if row.work == work]
        places = [top + index for index in range(len(bars))]
        ratios, colours = [ratio for ratio, _ in bars], [scene[1] for _, scene in bars if scene]
        drawn = axes.barh(places, ratios, height=0.85, color=colours)
        axes.bar_label(drawn, list(map(times, ratios)), padding=3, size=9)
        ticks[sum(places) / len(places)] = work.replace(", ", ",\n", 1)
        top = places[-1] + 1.9
    axes.set_title(title, loc="left", weight="bold")
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.invert_yaxis()
    axes.set_xscale(scale)
    axes.set_xlabel(f"{scale} scale", loc="right", color=FAINT, size=8)
    longest = max(row.ratio or 1 for row in rows)
    axes.set_xlim((1, 5 * longest) if scale == "log" else (0, 1.15 * longest))
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.xaxis.set_major_formatter(lambda ratio, _: times(ratio))
    axes.tick_params(which="both", length=0)
    axes.tick_params(axis="x", labelcolor=FAINT)
    axes.spines[:].set_visible(False)
