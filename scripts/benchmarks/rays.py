"""Pixels and rays, made before the clock starts. A ray is six float32: origin, unit direction."""

from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

Rays = NDArray[np.float32]
SEED = 3


def image_size() -> tuple[int, int]:
    render = bpy.context.scene.render
    return render.resolution_x, render.resolution_y


def central_pixels(number: int, size: tuple[int, int] | None = None) -> NDArray[np.float64]:
    """Where people click: in the middle half of the view each way."""
    shares = np.random.default_rng(SEED).uniform(0.25, 0.75, (number, 2))
    return (shares * (size or image_size())).round(2)


def every_pixel(size: tuple[int, int] | None = None) -> NDArray[Any]:
    width, height = size or image_size()
    return np.indices((height, width))[::-1].reshape(2, -1).T


def camera_frame(camera: Any = None, size: tuple[int, int] | None = None) -> NDArray[np.float64]:
    """The eye, the direction to pixel (0, 0) at depth 1, and its steps across and down.

    They are worked out without Ray Pick.
    """
    scene = bpy.context.scene
    camera, (width, height) = camera or scene.camera, size or image_size()
    matrix, corners = np.array(camera.matrix_world), np.array(camera.data.view_frame(scene=scene))
    top_right, _, bottom_left, top_left = corners / -corners[:, 2:] @ matrix[:3, :3].T
    across, down = (top_right - top_left) / width, (bottom_left - top_left) / height
    return np.array([matrix[:3, 3], top_left + (across + down) / 2, across, down])


def through(pixels: NDArray[Any], size: tuple[int, int] | None = None) -> Rays:
    eye, first, *steps = camera_frame(size=size)
    return joined(eye, first + pixels @ np.array(steps))


def scattered(number: int, bounds: NDArray[np.float64]) -> Rays:
    """From anywhere in the scene's box towards anywhere else in it."""
    margin = 0.05 * np.linalg.norm(bounds[1] - bounds[0])  # so that a flat model is hit too
    starts, ends = np.random.default_rng(SEED).random((2, number, 3))
    origins = bounds[0] - margin + starts * (bounds[1] - bounds[0] + 2 * margin)
    return joined(origins, bounds[0] + ends * (bounds[1] - bounds[0]) - origins)


def origins_and_directions(rays: Rays) -> tuple[Rays, Rays]:
    return rays[:, :3].copy(), rays[:, 3:].copy()


def joined(origins: NDArray[Any], directions: NDArray[Any]) -> Rays:
    rays = np.empty((len(directions), 6), np.float32)
    rays[:, :3] = origins
    rays[:, 3:] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return rays
