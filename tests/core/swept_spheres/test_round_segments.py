"""The test of a ray against a round segment, and the segments that curves are cut into."""

import numpy as np
import pytest

from raypick.core.pipeline import Ray
from raypick.core.swept_spheres import intersect
from raypick.core.swept_spheres.boxes import primitive_boxes
from raypick.core.swept_spheres.geometry import SweptSpheres
from raypick.core.swept_spheres.strands import TOLERANCE, catmull_rom, polylines

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def enter(origins, directions, a, b):
    ray = Ray(origins.T, directions.T, 0.0, np.inf)
    frame = intersect.frame_of(ray)
    ends = intersect.to_frame(frame, a.T), intersect.to_frame(frame, b.T)
    met = intersect.intersect_segment(frame, ray, *ends)
    return np.where(intersect.passes_near(*ends), met.t, np.inf), met.u


def clearance(points, a, b):
    """From each point to the nearest of many spheres along its segment."""
    spheres = a + np.linspace(0, 1, 2001)[:, None, None] * (b - a)
    return (np.linalg.norm(points - spheres[..., :3], axis=-1) - spheres[..., 3]).min(axis=0)


@pytest.mark.parametrize("distance", [3.0, 1e8])
def test_a_hit_is_where_the_ray_first_touches_any_sphere_of_the_segment(distance):
    rng = np.random.default_rng(0)
    a, b = np.concatenate([rng.normal(0, 0.4, (2, 300, 3)), rng.uniform(0, 0.6, (2, 300, 1))], 2)
    b[:20], b[20:40, 3], b[40:60, 3] = a[:20], 0.0, a[40:60, 3]  # spheres, cones and cylinders
    targets, directions = rng.normal(0, 0.3, (300, 3)), rng.normal(size=(300, 3))
    directions[35:50] = (b - a)[35:50, :3]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    t, _ = enter(targets - distance * directions, 2 * directions, a, b)

    spheres = a + np.linspace(0, 1, 2001)[:, None, None] * (b - a)
    along = ((spheres[..., :3] - targets) * directions).sum(axis=-1)
    aside = np.linalg.norm(np.cross(spheres[..., :3] - targets, directions), axis=-1)
    entries = np.nan_to_num(along - np.sqrt(spheres[..., 3] ** 2 - aside**2), nan=np.inf).min(0)
    assert 100 < np.isfinite(entries).sum() < 250
    np.testing.assert_allclose(2 * t - distance, entries, atol=1e-5)


def test_a_ray_parallel_to_a_cones_side_enters_the_opposite_side():
    a, b = np.array([[0.0, 0, 0, 0]]), np.array([[0.0, 0, 5, 3]])
    origin, direction = np.array([[-3.5, 0, -4]]), np.array([[3.0, 0, 4]])
    t, u = enter(origin, direction, a, b)
    assert 0 < u[0] < 1
    assert abs(clearance(origin + t * direction, a, b)[0]) < 1e-6


def test_segments_follow_their_spline_and_a_straight_hair_is_not_cut():
    bent = np.float32([(0, 0, 0, 0.05), (0, 0, 1, 0.05), (1, 0, 2, 0.05), (3, 1, 2, 0.05)])
    straight = np.float32([(5, 0, z, 0.05 - z / 100) for z in range(4)])
    keys, gaps = catmull_rom(np.concatenate([bent, straight]), np.array([4, 4, 8]), 16)
    assert np.diff(gaps).tolist()[1:] == [1, 5]
    assert np.isnan(keys[:, 0]).nonzero()[0].tolist() == gaps.tolist()

    u = np.linspace(0, 1, 50)[:, None]
    basis = [-u * (1 - u) ** 2, 2 - 5 * u**2 + 3 * u**3, u + 4 * u**2 - 3 * u**3, u**3 - u**2]
    spline = sum(weight * point[:3] for weight, point in zip(basis, bent, strict=True)) / 2
    own = keys[1 : gaps[1]]
    for point in spline:
        assert clearance(point, own[:-1], own[1:]).min() < (TOLERANCE - 1) * 0.05


def test_boxes_hold_their_segments_and_leave_out_what_cannot_be_hit():
    points = np.float32(np.random.default_rng(1).uniform(0, 1, (12, 4)) * (1, 1, 1, 0.01))
    points[1, 0], points[6:8, 3] = np.inf, (0, -1)
    geometry = SweptSpheres(*polylines(points, np.array([4, 5, 12])))
    ((primitives, low, high),) = primitive_boxes(geometry)
    assert np.unique(primitives).tolist() == [2, 7, 9, 10, 11, 12]
    assert geometry.elements[np.unique(primitives)].tolist() == [0, 2, 2, 2, 2, 2]
    assert len(primitives) > 12
    for primitive in np.unique(primitives):
        a, b = (keys[primitive].astype(float) for keys in geometry.ends)
        spheres = (a + np.linspace(0, 1, 97)[:, None] * (b - a))[..., None]
        own = primitives == primitive
        centre, radius = spheres[:, :3], spheres[:, 3:]
        inside = (low[:, own] <= centre - radius) & (centre + radius <= high[:, own])
        assert inside.all(axis=1).any(axis=1).all()
