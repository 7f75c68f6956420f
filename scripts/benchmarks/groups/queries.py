"""Calls that have no peer. Most stand beside the work of ours that they build on."""

from functools import partial
from itertools import combinations
from typing import Any

import bpy
import numpy as np

from raypick import Picker

from .. import rays, scenes
from ..agreement import answers_of, answers_of_each, compare_values, image_of, require
from ..mesh_arrays import placed_meshes
from ..rows import count
from ..trial import Peer, Side, Trial


def after_an_image(trial: Trial) -> None:
    subject = scenes.build(trial)
    mesh, (arrays,) = bpy.data.meshes[0], placed_meshes()
    mesh.shade_smooth()
    rest = mesh.attributes.new("rest", "FLOAT_VECTOR", "POINT")
    rest.data.foreach_set("vector", arrays.positions.ravel())
    picker = subject.picker()
    image = picker.pick_image()
    _pixels_and_points(trial, subject, picker, image)
    _visible_faces(trial, picker, image)

    unread = [image]

    def beside_search(work: str, read: Any, check: Any, target: float, fields: Any = ()) -> None:
        def search_again() -> None:
            unread[0] = picker.pick_image()

        trial.time(
            "{} of a {}x{} image".format(work, *trial.image_size()),
            Side(lambda: read(unread[0]), search_again),
            Peer(partial(image_of, picker, fields), name="pick_image", compare=None, target=target),
            check=check,
            warm_up=True,
        )

    def is_second_face(layer: Any) -> None:
        pixels = rays.central_pixels(200, trial.image_size()).astype(int)
        seconds = (next(iter(picker.pick_all(pixel)[1:]), None) for pixel in pixels)
        subject.compare(layer.at(pixels @ (1, image.shape[1])), answers_of_each(seconds))

    def is_location(values: Any) -> None:
        compare_values("the attribute", values, image.location, subject.tolerance)

    def blends_vertex_normals(normals: Any) -> None:
        at_vertices = np.empty_like(arrays.positions)
        mesh.vertex_normals.foreach_get("vector", at_vertices.ravel())
        a, b, c = at_vertices[arrays.triangles[image.triangle[image.hit]].T]
        u, v = image.barycentric[image.hit].T[..., None]
        blend = a + u * (b - a) + v * (c - a)
        blend /= np.linalg.norm(blend, axis=1, keepdims=True)
        compare_values("the smooth normal", normals[image.hit], blend, 1e-3)

    both = ("distance", "face")
    beside_search("behind", lambda hits: answers_of(hits.behind()), is_second_face, 0.5, both)
    beside_search("attribute", lambda hits: hits.attribute("rest"), is_location, 1)
    beside_search("smooth_normal", lambda hits: hits.smooth_normal, blends_vertex_normals, 1)


def visible_instances(trial: Trial) -> None:
    picker = scenes.build(trial, 5000, 40_000).picker()
    _visible_faces(trial, picker, picker.pick_image(), target=0.1)


def exclusion(trial: Trial) -> None:
    subject = scenes.build(trial)
    first, second, *others = (scenes.add_box_in_view(subject, n / 40) for n in range(4, 20))
    centre, new_sets = np.array(trial.image_size()) // 2, combinations(others, 3)
    subject.picker().pick(centre)
    trial.time(
        "Pick with a new exclude",
        Side(lambda: Picker.from_camera(exclude=[first, *next(new_sets)]).pick(centre)),
        check=lambda hit: require(hit.object == second, "another object was hit"),
        limit=5e-3,
    )


def _pixels_and_points(trial: Trial, subject: scenes.Subject, picker: Any, image: Any) -> None:
    pixels = np.random.default_rng(rays.SEED).permutation(rays.every_pixel())
    pixels = pixels[: trial.sized(1_000_000)]
    rows = pixels @ (1, image.shape[1])
    trial.time(
        f"pick_many, {count(len(pixels))} shuffled pixels",
        Side(lambda: answers_of(picker.pick_many(pixels))),
        Peer(
            partial(image_of, picker),
            name="pick_image",
            compare=lambda ours, theirs: subject.compare(ours, answers_of(theirs).at(rows)),
        ),
    )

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


def _visible_faces(trial: Trial, picker: Any, image: Any, target: float | None = None) -> None:
    def holds_image(seen: dict[Any, Any], _: Any) -> None:
        for index, shown in enumerate(image.objects):
            faces = image.face[image.object_index == index]
            require(np.isin(faces, seen.get(shown, ())).all(), f"{shown.name} lacks faces")

    trial.time(
        "visible_faces",
        Side(picker.visible_faces),
        Peer(partial(image_of, picker), name="pick_image", compare=holds_image, target=target),
        most_rounds=2,
    )
