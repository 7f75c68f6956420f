"""Transforms, the triangle test and both searches against arithmetic that never rounds."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raypick.core.bvh import backend
from raypick.core.geometry import Geometry
from raypick.core.numpy_search import single_ray
from raypick.core.pipeline import Ray, local_to_triangle, world_to_local
from raypick.core.rays import WorldRays
from raypick.core.triangle import has_area
from search_scenes import world_of

exact = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
ROUNDING = 1e-7  # in barycentric units: nearer to an edge than this, either answer is right
generators = st.integers(0, 2**32).map(np.random.default_rng)
scales = st.sampled_from([1e-5, 1e-2, 1.0, 1e3, 1e6])


def vectors(numbers):
    return st.tuples(numbers, numbers, numbers)


def volume(a, b, c):
    return sum(a[i] * (b[i - 2] * c[i - 1] - b[i - 1] * c[i - 2]) for i in range(3))


def solve(origin, direction, a, b, c):
    """Cramer's rule for (t, u, v, front), or None for a ray parallel to the triangle."""
    edge_b, edge_c, offset = b - a, c - a, origin - a
    whole = volume(-direction, edge_b, edge_c)
    if whole == 0:
        return None
    t, u = volume(offset, edge_b, edge_c), volume(-direction, offset, edge_c)
    return t / whole, u / whole, volume(-direction, edge_b, offset) / whole, whole > 0


def inset(u, v):
    return min(u, v, 1 - u - v)


def random_matrices(random, count, scale):
    """Turned, sheared, mirrored and stretched up to a hundredfold."""
    matrices = np.tile(np.eye(4), (count, 1, 1))
    turns = np.linalg.qr(random.normal(size=(2, count, 3, 3)))[0]
    stretch = random.choice([-1, 1], (count, 3, 1)) * 10 ** random.uniform(-1, 1, (count, 3, 1))
    matrices[:, :3, :3] = turns[0] @ (stretch * turns[1]) * scale
    matrices[:, :3, 3] = (random.normal(size=(count, 3)) + random.choice([0, 1000])) * scale
    return matrices.astype(np.float32)


@settings(max_examples=300)
@given(generators, vectors(st.sampled_from([-2.0, -1.0, 0.0, 1.0, 2.0])).filter(any))
def test_triangle_test_is_exact_on_a_lattice(random, direction):
    """Nothing rounds here, and many rays meet an edge or a corner or lie in the plane."""
    for points in random.integers(-2, 3, (10, 4, 3)).astype(float):
        origin, *corners = map(tuple, points.tolist())
        met = local_to_triangle(Ray(origin, direction, -inf, inf), *corners)
        solved = solve(exact(origin), exact(direction), *exact(corners))
        assert (met.hit and has_area(*corners)) == bool(solved and inset(*solved[1:3]) >= 0)
        if met.hit:
            assert met[1:4] == pytest.approx(solved[:3], abs=1e-13)
            assert met.front == solved[3]


@settings(max_examples=300)
@given(generators, scales, scales, st.floats(-0.5, 1.5), st.floats(-0.5, 1.5))
def test_triangle_test_at_any_scale(random, size, length, u, v):
    a, b, c = corners = (random.normal(size=(3, 3)) * size).astype(np.float32).astype(float)
    origin = random.normal(size=3) * size * 10
    direction = (a + u * (b - a) + v * (c - a) - origin) / size * length
    ray = Ray(tuple(origin.tolist()), tuple(direction.tolist()), 0.0, inf)
    met = local_to_triangle(ray, *corners.tolist())
    t, u, v, front = solve(exact(origin), exact(direction), *exact(corners))
    assert met.hit == (inset(u, v) > 0) or abs(inset(u, v)) < 1e-11
    assert (met.u, met.v) == pytest.approx((u, v), abs=1e-10)
    assert met.t == pytest.approx(t, 1e-10, 0)
    assert met.front == front


@given(generators, scales)
def test_local_ray_is_the_world_ray_at_every_t(random, scale):
    matrix = random_matrices(random, 1, scale)
    corners = random.normal(size=(3, 3)).astype(np.float32)
    world = world_of([Geometry(corners, np.int32([[0, 1, 2]]))], matrix)
    origin, direction = random.normal(size=(2, 3)) * scale
    local = world_to_local(world.world_to_local[0].tolist(), Ray(origin, direction, 0.0, inf))
    for t in 0, 1, 1000:
        back = exact(matrix[0, :3]) @ [*exact(local.origin) + t * exact(local.direction), 1]
        assert abs(back - exact(origin) - t * exact(direction)).max() < 1e-8 * scale
    for corner in corners:
        placed = exact(matrix[0, :3]) @ [*exact(corner), 1]
        assert all(exact(world.boxes[0, 0]) <= placed)
        assert all(placed <= exact(world.boxes[0, 1]))


@pytest.mark.usefixtures("kernel_cache")
@settings(max_examples=40)
@given(random=generators, scale=scales)
def test_searches_find_the_nearest_triangle(random, scale):
    positions = random.normal(size=(9, 3)).astype(np.float32)
    triangles = random.integers(0, 9, (12, 3), np.int32)  # some have no area, some coincide
    matrices = random_matrices(random, 3, scale)
    placed = [(exact(np.c_[positions, np.ones(9)]) @ exact(m[:3]).T)[triangles] for m in matrices]
    corners = np.concatenate(placed).astype(float)
    weights = random.dirichlet([0.3] * 3, 8).round(1)  # many aim at an edge or a corner
    targets = np.einsum("nc,ncx->nx", weights / weights.sum(1)[:, None], random.choice(corners, 8))
    origins = targets + random.normal(size=(8, 3)) * 10 * scale
    rays = WorldRays(origins, targets - origins, np.zeros(8), np.full(8, inf))

    in_numpy = single_ray.closest_hits(
        world_of([Geometry(positions, triangles)], matrices, [0] * 3), rays
    )
    traced = backend.closest_hits(
        world_of([Geometry(positions, triangles)], matrices, [0] * 3), rays, 2
    )
    np.testing.assert_array_equal(in_numpy[:3], traced[:3])
    for row in range(8):
        ray = rays.take(row)
        solved = [[solve(*exact(ray[:2]), *each) for each in mesh] for mesh in placed]
        every = [each for mesh in solved for each in mesh if each]
        certain = [t for t, u, v, _ in every if t > 0 and inset(u, v) > ROUNDING]
        assert in_numpy.t[row] <= min(certain, default=inf) * (1 + 1e-9)
        if in_numpy.instance[row] >= 0:
            t, u, v, _ = solved[in_numpy.instance[row]][in_numpy.triangle[row]]
            assert inset(u, v) > -ROUNDING
            assert in_numpy.t[row] == pytest.approx(t, 1e-9, 0)
