"""Whole images and scattered rays, from Blender's data to `distance` and `face`."""

from collections.abc import Callable
from functools import partial

import bpy
import numpy as np

from .. import edits, embree, ray_cast, rays, scenes
from ..agreement import Answers, answers_of
from ..embree import EmbreeScene
from ..rows import count
from ..trial import Peer, Side, Trial

LOOP_BUDGET = 30_000  # rays times objects, as the loop's time goes
RUN_LENGTH = 16
FEW_PIXELS = (48, 27)


def against_peers(trial: Trial) -> None:
    subject = scenes.build(trial)
    picker = subject.picker()
    picker.pick_image()  # loads the kernels, which the startup group times
    open3d = partial(Peer, name=embree.NAME, compare=subject.compare, target=2)
    kept = EmbreeScene()

    def both_ways(
        work: str,
        ours: Callable[[], Answers],
        ready: rays.Rays,
        floors: tuple[float | None, float | None],
        *others: Peer,
    ) -> None:
        anew = open3d(lambda: EmbreeScene().cast(ready), edits.renew_meshes, floor=floors[0])
        trial.time(f"{work}, just changed", Side(ours, edits.change_topology), anew, *others)
        kept.cast(ready[:1])
        ours()
        warm = open3d(lambda: kept.cast(ready), floor=floors[1])
        trial.time(f"{work}, warm", Side(ours), warm, *others)

    image = rays.through(rays.every_pixel())
    work = "{}x{} image".format(*trial.image_size())
    loop = _sampled_loop(subject, image)
    both_ways(work, lambda: answers_of(picker.pick_image()), image, (None, None), loop)

    scattered = rays.scattered(trial.sized(1_000_000), subject.bounds)
    origins, directions = rays.origins_and_directions(scattered)
    work = f"{count(len(scattered))} scattered rays"
    both_ways(
        work, lambda: answers_of(picker.cast_many(origins, directions)), scattered, (1.5, 1.2)
    )


def deforming(trial: Trial) -> None:
    """With so few rays that the time is the tree's."""
    subject = scenes.build(trial)
    subject.picker().pick_image()
    picker = subject.picker(FEW_PIXELS)
    ready = rays.through(rays.every_pixel(FEW_PIXELS), FEW_PIXELS)

    def image() -> Answers:
        return answers_of(picker.pick_image())

    def against_rebuild(work: str, deform: Callable[[], None]) -> None:
        name, compare = "our rebuild", subject.compare
        trial.time(
            work,
            Side(image, deform),
            Peer(image, edits.change_topology, name=name, compare=compare, target=3),
            check=lambda ours: compare(ours, EmbreeScene().cast(ready)),
        )

    against_rebuild("Refit after vertices moved", edits.bend_meshes)
    # With a modifier, both sides also wait for Blender to evaluate the render's geometry.
    wave = bpy.data.objects["Object"].modifiers.new("Wave", "WAVE")
    wave.height, wave.speed = 0.05, 0.05
    against_rebuild("Refit at the next frame of a Wave modifier", edits.next_frame)


def _sampled_loop(subject: scenes.Subject, image: rays.Rays) -> Peer:
    """A whole image would take up to hours, so time runs of pixels from all over it."""
    runs = max(1, LOOP_BUDGET // subject.placements // RUN_LENGTH)
    starts = np.random.default_rng(rays.SEED).integers(len(image) - RUN_LENGTH, size=runs)
    sample = (starts[:, None] + np.arange(RUN_LENGTH)).ravel()
    loop = ray_cast.loop_over(image[sample])
    return Peer(
        loop,
        loop,  # a first pass builds Blender's trees, which would otherwise be scaled up too
        len(image) / len(sample),
        name=f"{ray_cast.NAME} loop",
        compare=lambda ours, theirs: subject.compare(ours.at(sample), theirs),
        target=50,
    )
