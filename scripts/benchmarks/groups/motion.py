"""One change and one pick, again and again. Blender's own work for the change is in the time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from raypick import Picker

from .. import ray_cast, rays, scenes
from ..agreement import Answers, answers_of_each, compare
from ..embree import EmbreeScene
from ..scenes.crowds import FACES_PER_SUBDIVIDED_TRIANGLE
from ..scenes.datablocks import add_box, add_object, keyframe
from ..trial import Peer, Side, Trial

STEPS = range(2, 8)

Step = Callable[[int], Any]
Ask = Callable[[], Answers]


def moving_camera(trial: Trial) -> None:
    subject = scenes.build(trial)
    scene, camera = bpy.context.scene, bpy.context.scene.camera
    subdivisions = [modifier for each in scene.objects for modifier in each.modifiers]
    for each in subdivisions:
        each.levels = each.render_levels
    as_rendered, pixel = EmbreeScene(), _pixel_on_a_surface()
    for each in subdivisions:
        each.levels = 1

    def in_embree() -> Answers:
        bpy.context.view_layer.update()
        distance, face = as_rendered.cast(rays.through(pixel))
        return Answers(distance, face // FACES_PER_SUBDIVIDED_TRIANGLE)

    def against_viewport_geometry(work: str, step: Step) -> None:
        expected = _stepping(step, in_embree)[0]()
        cheapest = _stepping(step, _picking(pixel, render=False))
        trial.time(
            work,
            Side(*_stepping(step, _picking(pixel, render=True))),
            Peer(*cheapest, name="render=False", compare=None, target=0.8, floor=0.4),
            check=lambda ours: subject.compare(ours, expected),
        )

    start, ahead = camera.location.copy(), camera.matrix_world.to_3x3() @ Vector((0, 0, -0.01))
    against_viewport_geometry("Move the camera and pick", partial(_move, camera, start, ahead))
    _animate(camera, start, ahead)
    against_viewport_geometry("Step a frame and pick, camera keyed", scene.frame_set)


def moving_object(trial: Trial) -> None:
    subject = scenes.build(trial)
    box, pixel = scenes.add_box_in_view(subject, 0.3), np.array([trial.image_size()]) // 2
    start, ahead = box.location.copy(), 0.01 * (box.location - bpy.context.scene.camera.location)
    moving = _stepping(partial(_move, box, start, ahead), _picking(pixel, render=False))
    expected = _stepping(partial(_move, box, start, ahead), _casting(pixel))[0]()
    handlers = bpy.app.handlers.depsgraph_update_post

    def idle(*_: Any) -> None:
        pass

    def with_handler(wanted: bool) -> None:
        handlers[:] = [each for each in handlers if each is not idle] + [idle] * wanted
        moving[1]()

    alone = moving[0], partial(with_handler, False), moving[2]
    trial.time(
        "Move one object and pick, beside an idle handler",
        Side(moving[0], partial(with_handler, True), moving[2]),
        Peer(*alone, name="no handler", compare=subject.compare, target=0.2),
        check=lambda ours: subject.compare(ours, expected),
    )

    _animate(box, start, ahead)
    work = "Step a frame and pick, one object keyed"
    _against_ray_cast(trial, work, pixel, render=False, target=1, floor=0.8)
    # One object that renders differently is enough to need a render's own geometry.
    add_box(2 * subject.bounds[0], 1).modifiers.new("Subdivision", "SUBSURF")
    _against_ray_cast(trial, f"{work}, render=True", pixel, render=True, target=0.5)


def moving_instancer(trial: Trial) -> None:
    scenes.build(trial, copies=90_000)
    instancer, pixel = bpy.data.objects["Object"], _pixel_on_a_surface()
    _animate(instancer, Vector(), -0.01 * Vector(rays.through(pixel)[0, 3:]))
    work = "Step a frame and pick, instancer keyed"
    _against_ray_cast(trial, work, pixel, render=False, target=1, floor=0.7)


def moving_crowd(trial: Trial) -> None:
    scenes.build(trial)
    crowd, pixel = [each for each in bpy.data.objects if each.type == "MESH"], _pixel_on_a_surface()
    parent = add_object(None, "Parent")
    for each in crowd:
        each.parent = parent
    _animate(parent, Vector(), -0.01 * Vector(rays.through(pixel)[0, 3:]))
    work = "Step a frame and pick, the parent of all keyed"
    _against_ray_cast(trial, work, pixel, render=False, target=1)


def _against_ray_cast(trial: Trial, work: str, pixel: Any, render: bool, **goal: Any) -> None:
    step = bpy.context.scene.frame_set
    theirs = _stepping(step, _casting(pixel))
    # Tighter than one step, so that the answer for the frame before would not pass.
    same = partial(compare, tolerance=1e-3)
    trial.time(
        work,
        Side(*_stepping(step, _picking(pixel, render))),
        Peer(*theirs, name=ray_cast.NAME, compare=same, **goal),
    )


def _stepping(step: Step, ask: Ask) -> tuple[Ask, Callable[[], None], float]:
    """The arguments of a Side."""

    def run() -> Answers:
        answers = []
        for number in STEPS:
            step(number)
            answers.append(ask())
        return Answers(*map(np.concatenate, zip(*answers, strict=True)))

    def prepare() -> None:
        step(1)
        ask()

    return run, prepare, 1 / len(STEPS)


def _picking(pixel: Any, render: bool) -> Ask:
    picker, at = Picker.from_camera(render=render), pixel[0].tolist()
    return lambda: answers_of_each([picker.pick(at)])


def _casting(pixel: Any) -> Ask:
    return ray_cast.loop_over(rays.through(pixel))


def _move(moved: Any, start: Vector, stride: Vector, number: int) -> None:
    moved.location = start + number * stride


def _animate(moved: Any, start: Vector, stride: Vector) -> None:
    keyframe(moved, "location", {frame: start + frame * stride for frame in (1, *STEPS)})


def _pixel_on_a_surface() -> Any:
    pixels = rays.central_pixels(20)
    return pixels[ray_cast.cast(rays.through(pixels)).face >= 0][:1]
