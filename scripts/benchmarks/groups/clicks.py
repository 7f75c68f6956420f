"""One pick at a time, in a process that has made no batch."""

from functools import partial
from itertools import starmap
from typing import Any

import bpy  # noqa: F401  # bpy_extras exists only once bpy is imported
import numpy as np
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d

from raypick import Picker

from .. import edits, ray_cast, rays, scenes
from ..agreement import Answers, answers_of_each, compare
from ..trial import Peer, Side, Trial, do_nothing


def startup_cube(trial: Trial) -> None:
    scenes.build(trial)
    region, view = scenes.viewport()
    # With no window to refresh it, the stored matrix differs from the view's settings.
    view.view_matrix = view.view_matrix.copy()
    picker = Picker.from_viewport()
    random = np.random.default_rng(rays.SEED)
    on_top = random.uniform((-0.9, -0.9, 1), (0.9, 0.9, 1), (500, 3))
    pixels = picker.project(on_top)[0].tolist()
    corners = [(x + 0.5, y + 0.5) for x, y in pixels]

    def with_blender() -> Answers:
        return ray_cast.cast_each(
            (region_2d_to_origin_3d(region, view, at), region_2d_to_vector_3d(region, view, at))
            for at in corners
        )

    each = 1 / len(pixels)
    # view3d_utils inverts the projection in float32, which bends its rays by about 1e-4 radians.
    same = partial(compare, tolerance=1e-3 * view.view_distance)
    name = "view3d_utils, ray_cast"
    trial.time(
        "Repeated pick",
        _picking(picker, pixels),
        Peer(with_blender, scale=each, name=name, compare=same, target=0.1),
    )


def first_pick(trial: Trial) -> None:
    subject = scenes.build(trial, 500_000)
    picker = subject.picker()
    pixels = rays.central_pixels(100)
    on_surface = next((i for i, pixel in enumerate(pixels) if picker.pick(pixel)), 0)
    pixel = pixels[on_surface : on_surface + 1]
    is_large = trial.scene in scenes.TRIANGLES or subject.triangles >= 500_000
    trial.time(
        "First pick, mesh just changed",
        _picking(picker, pixel.tolist(), edits.change_topology),
        _casting(subject, pixel, 10 if is_large else None, edits.renew_meshes),
    )
    trial.time("Repeated pick", _picking(picker, pixels.tolist()), _casting(subject, pixels, None))


def cast_loop(trial: Trial) -> None:
    """So many rays that the cost of a tree, which both sides build at first, is forgotten."""
    subject = scenes.build(trial)
    picker, scattered = Picker(), rays.scattered(trial.sized(20_000), subject.bounds)
    vectors, each = ray_cast.as_vectors(scattered), 1 / len(scattered)
    theirs = partial(ray_cast.cast_each, vectors)
    trial.time(
        "cast in a Python loop",
        Side(lambda: answers_of_each(starmap(picker.cast, vectors)), scale=each),
        Peer(theirs, scale=each, name=ray_cast.NAME, compare=subject.compare, target=1, floor=0.5),
        warm_up=True,
    )


def repeated_picks(trial: Trial) -> None:
    subject = scenes.build(trial)
    picker = subject.picker()
    pixels = rays.central_pixels(200)
    target = {"objects": 10, "instances": 100}.get(trial.scene)
    ours = _picking(picker, pixels.tolist())
    # Blender takes so long over each that it does only the first few.
    trial.time("Repeated pick", ours, _casting(subject, pixels[:20], target))


def _picking(picker: Any, pixels: list[Any], prepare: Any = do_nothing) -> Side:
    return Side(lambda: answers_of_each(map(picker.pick, pixels)), prepare, 1 / len(pixels))


def _casting(
    subject: scenes.Subject, pixels: Any, target: float | None, prepare: Any = do_nothing
) -> Peer:
    def same(ours: Answers, theirs: Answers) -> None:
        subject.compare(ours.at(slice(len(pixels))), theirs)

    loop, each = ray_cast.loop_over(rays.through(pixels)), 1 / len(pixels)
    return Peer(loop, prepare, each, name=ray_cast.NAME, compare=same, target=target)
