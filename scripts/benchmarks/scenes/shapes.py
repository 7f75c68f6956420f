"""Meshes as arrays, made from seeds."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

ROOM_HALF_SIZE = np.array([10.0, 8.0, 3.0])
BEAMS_PER_BOX = 0.07
MOST_BEAMS = 500
BOX_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))
BOX_FACES = np.array(
    [(0, 1, 3, 2), (2, 3, 7, 6), (6, 7, 5, 4), (4, 5, 1, 0), (2, 6, 4, 0), (7, 3, 1, 5)]
)


class Shape(NamedTuple):
    positions: NDArray[Any]
    faces: NDArray[Any]  # all triangles or all quads


def bumpy_ring(triangles: int, random: Generator) -> Shape:
    """A closed surface of small, uneven triangles, about 2 wide, that hides parts of itself."""
    across = max(3, round((triangles / 4) ** 0.5))
    grid = np.indices((max(3, triangles // (2 * across)), across))
    steps = 2 * np.pi / np.array(grid.shape[1:]).reshape(2, 1, 1)
    around, over = (grid + random.uniform(-0.25, 0.25, grid.shape)) * steps
    thickness = np.full(around.shape, 0.33)
    for frequency in (2, 3, 5, 9, 17, 33, 65):
        first, second = random.uniform(0, 2 * np.pi, 2)
        bumps = np.sin(2 * frequency * around + first) * np.sin(frequency * over + second)
        thickness += 0.08 / frequency * bumps
    radius = 0.62 + thickness * np.cos(over)
    positions = radius * np.cos(around), radius * np.sin(around), 1.4 * thickness * np.sin(over)

    a = np.arange(around.size, dtype=np.int32).reshape(around.shape)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    faces = np.stack([a, b, c, a, c, d], axis=-1)
    return Shape(np.stack(positions, axis=-1).reshape(-1, 3), faces.reshape(-1, 3))


def cluttered_room(triangles: int, random: Generator) -> Shape:
    """Walls around small boxes and long thin beams. Most beams are square to the walls."""
    boxes = max(2, triangles // 12)
    beams = min(round(boxes * BEAMS_PER_BOX), MOST_BEAMS)
    half_sizes = random.uniform(0.5, 2.0, (boxes, 3)) * 6 / boxes**0.5
    half_sizes[:beams] = random.uniform((3, 0.01, 0.01), (8, 0.03, 0.03), (beams, 3))
    centres = random.uniform(-0.9, 0.9, (boxes, 3)) * ROOM_HALF_SIZE
    rotations, _ = np.linalg.qr(random.normal(size=(boxes, 3, 3)))
    slanted = beams // 8
    rotations[slanted:beams] = np.eye(3)
    rotations[slanted:beams:2] = (0, 1, 0), (-1, 0, 0), (0, 0, 1)
    rotations *= np.linalg.det(rotations).reshape(-1, 1, 1)  # no mirror images
    corners = (BOX_CORNERS * half_sizes[:, None]) @ rotations + centres[:, None]
    corners[-1] = BOX_CORNERS * ROOM_HALF_SIZE
    faces = BOX_FACES + 8 * np.arange(boxes).reshape(-1, 1, 1)
    return Shape(corners.reshape(-1, 3), faces.reshape(-1, 4))


def split_by_material(boxes: Shape, materials: int, random: Generator) -> Iterator[Shape]:
    """As a model file would hold the boxes: a mesh for each material, some far more common."""
    corners = boxes.positions.reshape(-1, len(BOX_CORNERS), 3)
    shares = 1 / np.arange(1, materials + 1)
    chosen = random.choice(materials, len(corners), p=shares / shares.sum())
    for material in np.unique(chosen):
        own = corners[chosen == material]
        yield Shape(own.reshape(-1, 3), boxes.faces[: len(BOX_FACES) * len(own)])
