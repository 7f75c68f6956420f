"""Cutting what is drawn to an Alt+B region."""

import bpy
import numpy as np
import pytest

import scenes
from raypick.ui.draw.clipping import cut_edges, cut_triangles
from raypick.ui.state.highlight import highlight_at


def area_of(triangles):
    a, b, c = triangles.transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def length_of(edges):
    return np.linalg.norm(edges[:, 1] - edges[:, 0], axis=1).sum()


@pytest.mark.parametrize(
    ("cut", "corners", "size_of"), [(cut_edges, 2, length_of), (cut_triangles, 3, area_of)]
)
def test_the_two_sides_of_a_plane_make_the_whole(cut, corners, size_of):
    random = np.random.default_rng(0)
    shapes, plane = random.normal(size=(200, corners, 3)), random.normal(size=(1, 4))
    inside, outside = cut(shapes, plane), cut(shapes, -plane)
    assert (inside @ plane[0, :3] + plane[0, 3]).min() > -1e-12
    assert size_of(inside) + size_of(outside) == pytest.approx(size_of(shapes))


def test_the_highlight_ends_at_the_clipping_region():
    _, middle = scenes.viewport_above()
    scenes.cube()
    assert area_of(highlight_at(bpy.context, middle).triangles) == pytest.approx(4)
    scenes.clip_viewport((-0.5, -5, -5), (0.25, 0.5, 5))
    lit = highlight_at(bpy.context, middle)
    assert area_of(lit.triangles) == pytest.approx(0.75 * 1.5)
    assert length_of(lit.edges) == pytest.approx(0.75)
