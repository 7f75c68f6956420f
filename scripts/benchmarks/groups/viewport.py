"""What the tool does on a mouse move and a click. Drawing needs a window, and is not timed."""

import gc
import sys
import time
from itertools import cycle
from typing import Any

import bpy
import numpy as np

import raypick
from raypick.ui.operators.selecting import finish
from raypick.ui.shape import Shape
from raypick.ui.state.activity import read_a_step
from raypick.ui.state.highlight import highlight_at
from raypick.ui.targeting.drag import found_in, joined

from .. import edits, ray_cast, rays, scenes
from ..agreement import require
from ..trial import Side, Trial

FRAME_SECONDS = 1 / 60
LONGEST_HOLD = 0.05
LONGEST_BOX = 0.3
MOVES = 60


def mouse(trial: Trial) -> None:
    subject = scenes.build(trial, 1_000_000 if trial.scene == "scan" else None)
    raypick.register()
    region, view = scenes.viewport()
    pixels = rays.central_pixels(MOVES, (region.width, region.height)).tolist()

    def step(pixel: Any) -> tuple[bool, Any]:
        has_read = read_a_step(bpy.context)
        return has_read, has_read and highlight_at(bpy.context, pixel)

    def move_to(pixel: Any) -> tuple[list[float], Any]:
        """How long each step holds the interface, and what the last one lights up."""
        holds, has_read = [], False
        gc.collect(1)
        while not has_read:
            began = time.perf_counter()
            has_read, highlight = step(pixel)
            holds.append(time.perf_counter() - began)
        return holds, highlight

    def report(work: str, holds: list[float]) -> None:
        trial.report(f"Mouse move, {work}, longest hold", max(holds), limit=LONGEST_HOLD)
        trial.report(f"Mouse move, {work}, until lit", sum(holds))

    holds, shown = zip(*map(move_to, pixels), strict=True)
    lit = {tuple(pixel): each for pixel, each in zip(pixels, shown, strict=True) if each}
    require(lit, "no mouse move lit a face")
    eye = view.view_location + view.view_rotation.to_matrix().col[2] * view.view_distance
    offsets = [each.location - eye for each in lit.values()][:3]
    theirs = ray_cast.cast_each((eye, each.normalized()) for each in offsets)
    subject.compare(theirs._replace(distance=np.array([each.length for each in offsets])), theirs)

    report("the first", holds[0])
    slowest = max(map(max, holds[1:]))
    trial.report(f"Mouse move, slowest of the next {MOVES - 1}", slowest, limit=LONGEST_HOLD)
    sweep = Side(lambda: list(map(step, lit)), scale=1 / len(lit))
    trial.time("Mouse move, warm", sweep, limit=FRAME_SECONDS)

    targets, rounds = cycle(lit), []
    for _ in range(2):
        edits.change_topology()
        rounds.append(move_to(next(targets))[0])
    report("meshes just changed", min(rounds, key=max))

    click = Side(lambda: bpy.ops.view3d.raypick_select(location=next(targets)))

    def check_selection(_: None) -> None:
        require(len(bpy.context.selected_objects) == 1, "a click did not select one object")

    trial.time("Click to select", click, check=check_selection)
    if trial.scene == "scan":
        clicked = bpy.data.objects["Object"]
        clicked.select_set(True)
        bpy.context.view_layer.objects.active = clicked
        bpy.ops.object.mode_set(mode="EDIT")
        trial.time(
            "Click to select in Edit Mode",
            click,
            check=lambda _: require(clicked.data.total_face_sel == 1, "not one face is selected"),
            most_rounds=3,
        )
    raypick.unregister()


def box_without_numba(trial: Trial) -> None:
    sys.modules["numba"] = None  # type: ignore[assignment]  # importing it now fails
    scenes.build(trial, 69_000 if trial.scene == "scan" else None)
    raypick.register()
    region, _ = scenes.viewport()
    size = np.array([region.width, region.height])
    corners = [{"name": "", "loc": share * size, "time": 0} for share in (0.2, 0.8)]
    picker = raypick.Picker.from_viewport()
    hits = [hit for hit in map(picker.pick, rays.central_pixels(20, tuple(size)).round()) if hit]

    def holds_what_clicks_find(_: Any) -> None:
        require(hits, "nothing is in the box")
        for hit in hits:
            require((hit.instancer or hit.object).select_get(), "an object is not selected")
            is_selected = hit.instancer or hit.object.data.polygons[hit.face].select
            require(is_selected, "a face is not selected")

    def deselect() -> None:
        raypick.select(None)
        bpy.context.view_layer.update()

    trial.time(
        "Box select without Numba",
        Side(lambda: bpy.ops.view3d.raypick_select_area(path=corners, shape="BOX"), deselect),
        check=holds_what_clicks_find,
        limit=LONGEST_BOX,
        most_rounds=1,
    )

    # Blender's own box, which gives a drag its objects, needs a window. The script's stand in.
    objects, path = bpy.context.selected_objects, [tuple(each["loc"]) for each in corners]

    def drag() -> None:
        found = found_in(bpy.context, Shape("BOX", path), "FACE", asks_blender=True)
        finish(bpy.context, joined(objects, found), "SET", "FACE", is_click=False, by_mouse=True)

    trial.time(
        "Box by mouse without Numba, less Blender's own box",
        Side(drag, deselect),
        check=lambda _: require(bpy.context.selected_objects == objects, "other objects"),
        limit=LONGEST_BOX,
    )
