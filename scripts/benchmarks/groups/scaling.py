"""How time and memory grow. Each row stands beside the same work at the usual size."""

from collections.abc import Callable
from typing import Any

import bpy

from raypick import Picker

from .. import edits, rays, scenes
from ..agreement import answers_of, answers_of_each, compare_faces, require
from ..allocations import allocated_by, load_everything
from ..embree import FASTEST_BUILDS, EmbreeScene
from ..rows import BYTES, SECONDS, count
from ..scenes import crowds
from ..trial import Side, Trial

Figures = dict[tuple[str, str], float]  # by work and unit
ROUNDS = 2


def triangles(trial: Trial) -> None:
    load_everything()
    usual, usual_label = _measure_mesh(trial, 1_000_000), trial.label
    for (work, unit), figure in _measure_mesh(trial, 10_000_000).items():
        trial.report(work, figure, unit=unit, peer=usual_label, theirs=usual[work, unit])


def pixels(trial: Trial) -> None:
    subject = scenes.build(trial)
    subject.picker().pick_image()
    usual = _measure_image(trial, subject, trial.image_size())
    size = trial.image_size(7680, 4320)
    for (work, unit), figure in _measure_image(trial, subject, size).items():
        trial.report(
            "{}x{} {}".format(*size, work),
            figure,
            unit=unit,
            peer="{}x{}".format(*trial.image_size()),
            theirs=usual[work, unit],
        )


def base_faces(trial: Trial) -> None:
    def prepare(objects: list[Any]) -> Any:
        for each in objects:
            each.modifiers.new("Triangulate", "TRIANGULATE")
        return Picker.from_camera(render=False)

    _time_per_object(trial, "First image with base faces, per object", (2000, 16_000), prepare)


def hidden_objects(trial: Trial) -> None:
    def prepare(objects: list[Any]) -> Any:
        for each in objects:
            each.hide_viewport = each.hide_render = True
        return Picker.from_camera(objects=objects)

    _time_per_object(trial, "First image of hidden objects=, per object", (1000, 4000), prepare)


def too_many_instances(trial: Trial) -> None:
    def refuse() -> str:
        try:
            Picker().cast((0, 0, -5), (0, 0, 1))
        except (RuntimeError, ValueError) as error:
            return str(error)
        return ""

    bpy.ops.wm.read_factory_settings(use_empty=True)
    crowds.nest_instances(levels=7)
    trial.label = "10M instances"
    trial.time(
        "Refusing a scene past the limit",
        Side(refuse, bpy.context.view_layer.update),
        check=lambda message: require("instances" in message, "it was not refused"),
        most_rounds=1,
    )


def _time_per_object(
    trial: Trial, work: str, sizes: tuple[int, int], prepare: Callable[[list[Any]], Any]
) -> None:
    """Linear growth gives a ratio of 1."""

    def measure(copies: int) -> float:
        subject = scenes.build(trial, triangles=18, copies=copies)
        expected = EmbreeScene().image()["face"]
        picker = prepare([each for each in bpy.data.objects if each.type == "MESH"])
        side = Side(lambda: picker.pick_image().face, bpy.context.view_layer.update)
        seconds, faces = trial.run_once(side)
        compare_faces(faces, expected)
        return seconds / subject.placements

    load_everything()
    few, label = measure(sizes[0]), trial.label
    trial.report(work, measure(sizes[1]), peer=label, theirs=few, target=0.7)


def _measure_mesh(trial: Trial, size: int) -> Figures:
    subject = scenes.build(trial, size)
    picker, clicks = subject.picker(), rays.central_pixels(5)
    scattered = rays.scattered(trial.sized(1_000_000), subject.bounds)
    origins, directions = rays.origins_and_directions(scattered)
    kept, peak = allocated_by(picker.pick_image)

    embree = EmbreeScene(FASTEST_BUILDS[0])
    subject.compare(answers_of(picker.cast_many(origins, directions)), embree.cast(scattered))
    subject.compare(answers_of_each(map(picker.pick, clicks)), embree.cast(rays.through(clicks)))

    def image() -> Any:
        return answers_of(picker.pick_image())

    sides = {
        f"{count(len(origins))} scattered rays, warm": Side(
            lambda: answers_of(picker.cast_many(origins, directions))
        ),
        "Image, warm": Side(image),
        "Image, just changed": Side(image, edits.change_topology),
        "First pick, just changed": Side(lambda: picker.pick(clicks[0]), edits.change_topology),
    }
    figures = {(work, SECONDS): _best(trial, side) for work, side in sides.items()}
    return figures | {("Memory kept", BYTES): kept, ("Memory at the peak", BYTES): peak}


def _measure_image(trial: Trial, subject: scenes.Subject, size: tuple[int, int]) -> Figures:
    picker = subject.picker(size)

    def image() -> Any:
        return answers_of(picker.pick_image())

    sample = rays.central_pixels(5000, size).astype(int)
    subject.compare(
        image().at(sample @ (1, size[0])), EmbreeScene().cast(rays.through(sample, size))
    )
    return {
        ("image, warm", SECONDS): _best(trial, Side(image)),
        ("image, memory at the peak", BYTES): allocated_by(image).peak,
    }


def _best(trial: Trial, side: Side) -> float:
    return min(trial.run_once(side)[0] for _ in range(ROUNDS))
