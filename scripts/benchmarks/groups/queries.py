"""Calls that have no peer. Most stand beside the work of ours or Blender's that they build on."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import numpy as np

from raypick import Hits, Picker

from .. import edits, rays, scenes
from ..agreement import answers_of, answers_of_each, require
from ..rows import count
from ..trial import Peer, Side, Trial

QUADS_PER_TRIANGLE = 12  # after two levels of subdivision


def queries(trial: Trial) -> None:
    subject = scenes.build(trial)
    picker = subject.picker()
    _single_rays(trial, subject, picker)
    image = picker.pick_image()
    whole_image = partial(Peer, lambda: answers_of(picker.pick_image()), name="pick_image")

    pixels = np.random.default_rng(rays.SEED).permutation(rays.every_pixel())
    pixels = pixels[: trial.sized(1_000_000)]
    rows = pixels @ (1, image.shape[1])
    trial.time(
        f"pick_many, {count(len(pixels))} shuffled pixels",
        Side(lambda: answers_of(picker.pick_many(pixels))),
        whole_image(compare=lambda ours, theirs: subject.compare(ours, theirs.at(rows))),
    )

    def holds_image(seen: dict[Any, Any], _: Any) -> None:
        for index, shown in enumerate(image.objects[:20]):
            faces = image.face[image.object_index == index]
            require(np.isin(faces, seen.get(shown, ())).all(), f"{shown.name} lacks faces")

    trial.time("visible_faces", Side(picker.visible_faces), whole_image(compare=holds_image))

    pixels = np.argwhere(image.hit)[: trial.sized(1_000_000), ::-1]
    points = image.location[image.hit][: len(pixels)]

    def lands_on_pixels(projected: Any, _: Any) -> None:
        require(abs(projected[0] - pixels).max() < 1e-3, "points land beside their pixels")
        require(projected[1].mean() > 0.999, "points that were picked are not visible")

    trial.time(
        f"project, {count(len(points))} points",
        Side(lambda: picker.project(points)),
        Peer(lambda: picker.pick_many(pixels), name="pick_many", compare=lands_on_pixels),
    )

    # One object that renders differently is enough to need a render's own depsgraph.
    faceless = scenes.add_object(bpy.data.meshes.new("Faceless"), "Faceless")
    faceless.modifiers.new("Triangulate", "TRIANGULATE").show_viewport = False
    _render_geometry(trial, subject, pixels[len(pixels) // 2])


def fields(trial: Trial) -> None:
    """Each from a result of which nothing has been read."""
    picker = scenes.build(trial).picker()
    scenes.add_uv_maps()
    latest = [picker.pick_image()]

    def pick_again() -> None:
        latest[0] = picker.pick_image()

    def read(name: str) -> Any:
        return getattr(latest[0], name)

    image = "{}x{} image".format(*trial.image_size())
    trial.time(f"Hits of a {image}, no field read", Side(picker.pick_image))
    for name in Hits.ARRAYS:
        trial.time(f"Hits.{name}", Side(partial(read, name), pick_again), most_rounds=3)


def modifiers(trial: Trial) -> None:
    subject = scenes.build(trial, 10_000)
    trial.label += f" to {count(subject.triangles * 2 * QUADS_PER_TRIANGLE)}"
    shown = bpy.data.objects["Object"]
    subdivision = shown.modifiers.new("Subdivision", "SUBSURF")
    subdivision.levels = subdivision.render_levels = 2
    picker = Picker.from_camera(render=False)
    pixels = np.argwhere(picker.pick_image().hit)[:, ::-1]
    pixel = pixels[len(pixels) // 2]

    def evaluate(edit: Callable[[], None]) -> None:
        edit()
        # Blender puts off a last Subdivision until someone asks for its result.
        evaluated = shown.evaluated_get(bpy.context.evaluated_depsgraph_get())
        len(evaluated.data.polygons)

    def check_faces(face: int, _: None) -> None:
        image = picker.pick_image()
        expected = image.evaluated_face // QUADS_PER_TRIANGLE
        is_right = np.array_equal(image.face, expected) and face == expected[pixel[1], pixel[0]]
        require(is_right, "base faces are not those that were subdivided")

    bpy.context.view_layer.objects.active = shown
    for mode in ("Edit", "Object"):
        bpy.ops.object.mode_set(mode=mode.upper())
        for faces, edit in (("new", edits.change_topology), ("same", edits.renew_meshes)):
            evaluation = partial(evaluate, edit)
            trial.time(
                f"Subdivided base face, {mode} Mode, {faces} faces",
                Side(lambda: picker.pick(pixel).face, evaluation),
                Peer(evaluation, name="Blender's evaluation", compare=check_faces),
                most_rounds=2,
            )

    expected = picker.pick(pixel).location
    subdivision.levels = 0
    trial.time(
        "Pick at the render's Subdivision, just changed",
        Side(lambda: Picker.from_camera().pick(pixel), edits.renew_meshes),
        check=lambda hit: require((hit.location - expected).length < 1e-5, "another surface"),
        most_rounds=2,
    )


def _single_rays(trial: Trial, subject: scenes.Subject, picker: Any) -> None:
    pixels = rays.central_pixels(20)
    ready = [(ray[:3], ray[3:]) for ray in rays.through(pixels).tolist()]

    def starts_with(stacks: list[Any], firsts: list[Any]) -> None:
        nearest = (next(iter(stack), None) for stack in stacks)
        subject.compare(answers_of_each(nearest), answers_of_each(firsts))

    def calling(method: str, arguments: list[Any]) -> list[Any]:
        return [getattr(picker, method)(*each) for each in arguments]

    each = 1 / len(pixels)
    for name, arguments in (("pick", [(pixel,) for pixel in pixels.tolist()]), ("cast", ready)):
        trial.time(
            f"{name}_all",
            Side(partial(calling, f"{name}_all", arguments), scale=each),
            Peer(partial(calling, name, arguments), scale=each, name=name, compare=starts_with),
        )


def _render_geometry(trial: Trial, subject: scenes.Subject, pixel: Any) -> None:
    def pick(render: bool) -> Any:
        return answers_of_each([Picker.from_camera(render=render).pick(pixel)])

    name = "viewport geometry"
    trial.time(
        "Pick in render geometry, just changed",
        Side(partial(pick, True), edits.renew_meshes),
        Peer(partial(pick, False), edits.renew_meshes, name=name, compare=subject.compare),
        most_rounds=2,
    )
