"""Every search applies a query as brute force does."""

import numpy as np
import pytest

from raypick.core.cameras.linear import LinearCamera
from raypick.core.numpy_search import lbvh, raster, single_ray
from raypick.core.query import Query
from raypick.core.rays import MISS, HitRecords, ImageRays, cast_ray
from search_scenes import (
    PLACES,
    assert_same,
    brute_force,
    bumpy_ball,
    camera_at,
    geometry_of,
    layers_by_brute_force,
    placement,
    random_batches,
    random_world,
    rotation,
    world_of,
    world_rays,
)


def raster_where_it_serves(world, rays, query):
    serves = isinstance(getattr(rays, "camera", None), LinearCamera)
    return (raster if serves else lbvh).closest_hits(world, rays, query)


@pytest.fixture(params=["single NumPy", "lbvh", "raster", "compiled", "single compiled"])
def search(request):
    """A function like `dispatch.closest_hits` that always takes one search."""
    if request.param == "lbvh":
        return lbvh.closest_hits
    if request.param == "raster":
        return raster_where_it_serves
    if request.param == "single NumPy":
        return single_ray.closest_hits
    request.getfixturevalue("kernel_cache")
    from raypick.core.bvh import backend
    from raypick.core.bvh.build.tlas import ensure_tlas

    def ray_by_ray(world, rays, query):
        scene, found = ensure_tlas(world, 1).scene, []
        for row in range(len(rays)):
            after = query.after and query.after.at(row)
            found += backend.first_hit(scene, rays.take(row), query._replace(after=after)) or [MISS]
        return HitRecords.of(np.array(found).T, len(world))

    if request.param == "single compiled":
        return ray_by_ray
    return lambda world, rays, query: backend.closest_hits(world, rays, 2, query)


def batches_for(search, *place):
    """The slowest search gets fewer rays."""
    step = 15 if search is single_ray.closest_hits else 1
    for rays in random_batches(*place):
        yield rays.subset(np.arange(0, len(rays), step)) if step > 1 else rays


def peel(search, world, rays, depth, mask=None):
    """Check each layer, and count the hits behind the first."""
    found, counts = None, []
    for _, expected in zip(range(depth), layers_by_brute_force(world, rays, mask), strict=False):
        found = search(world, rays, Query(mask=mask, after=found))
        assert_same(found, expected)
        counts.append(np.count_nonzero(found.instance >= 0))
    return sum(counts[1:])


@pytest.mark.parametrize(("seed", "size", "centre", "distance"), [PLACES[0], PLACES[5], PLACES[7]])
def test_layers_among_masked_instances(search, seed, size, centre, distance):
    rng = np.random.default_rng(seed)
    world = random_world(rng, size, centre)
    mask = rng.random(len(world)) < 0.7
    batches = batches_for(search, rng, size, centre, distance)
    assert sum(peel(search, world, rays, 4, mask) for rays in batches) > 10


def test_layers_among_many_copies_of_a_few_triangles(search):
    rng = np.random.default_rng(0)
    corners = [[-1, -1, 0], [1, -1, 0], [0, 1, 0], [0, 0.5, 0]]
    triangles = np.array([[0, 1, 2], [1, 2, 0], [0, 1, 3]])[rng.integers(0, 3, 900)]
    world = world_of([geometry_of(corners, triangles)], index=[0, 0])
    camera = camera_at((0, 0, 4), np.eye(3), (5, 4), perspective=False, half_width=1, near=1, far=9)
    image = ImageRays(camera, (0, 0), (5, 4))
    for rays in (image, image.subset(np.arange(20))):
        assert peel(search, world, rays, 8) > 4


def test_any_hit_finds_a_hit_where_there_is_one(search):
    rng = np.random.default_rng(1)
    world = random_world(rng)
    mask = rng.random(len(world)) < 0.7
    for rays in batches_for(search, rng):
        found, expected = search(world, rays, Query(True, mask)), brute_force(world, rays, mask)
        np.testing.assert_array_equal(found.instance >= 0, expected.instance >= 0)
        assert mask[found.instance_was_hit].all()


def test_a_subset_of_rays_resumes_where_it_was(search):
    rng = np.random.default_rng(2)
    world = random_world(rng)
    for rays in random_batches(rng):
        layers, rows = layers_by_brute_force(world, rays), rng.integers(0, len(rays), 40)
        found = search(world, rays.subset(rows), Query(after=next(layers).subset(rows)))
        assert_same(found, next(layers).subset(rows))


def test_a_camera_that_is_not_linear(search):
    class Ripple:
        def pixel_to_ray(self, x, y):
            return cast_ray(
                (0 * x, 0 * x, 0 * x + 4),
                (x / 9 - 1, y / 9 - x * x / 400, 0 * x - 1),
                0 * x,
                0 * x + 9,
            )

    image = ImageRays(Ripple(), (2, 1), (17, 13), ((0.0, 0.0, -1.0, 1.0),))
    world = random_world(np.random.default_rng(3))
    for rays in (image, image.subset(np.arange(0, 200, 3))):
        assert peel(search, world, rays, 2) > 3


QUAD = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float)
UP, DOWN, DOWN_ACROSS = [[0, 1, 2], [0, 2, 3]], [[2, 1, 0], [3, 2, 0]], [[3, 1, 0], [3, 2, 1]]


def moved(points, matrix):
    return points @ matrix[:3, :3].T + matrix[:3, 3]


@pytest.mark.parametrize("how", ["winding", "diagonal", "matrix"])
def test_case_57_of_faces_back_to_back_the_one_that_faces_the_ray_wins(search, how):
    rng = np.random.default_rng(4)
    matrix = np.eye(4)
    matrix[:3] = np.c_[rotation(rng), (3, -2, 5)]
    matrix[:3, 0] *= np.linalg.det(matrix)
    if how == "matrix":
        turned = matrix @ [[1, 0, 0, 0], [0, -1, 9e-8, 0], [0, -9e-8, -1, 0], [0, 0, 0, 1]]
        world = world_of([geometry_of(QUAD, UP)], np.float32([matrix, turned]), [0, 0])
    else:
        sides = UP, DOWN if how == "winding" else DOWN_ACROSS
        world = world_of([geometry_of(moved(QUAD, matrix), each) for each in sides])
    for facing, height in enumerate([4, -4]):
        eye = moved(np.array([3, 1, height]), matrix)
        axes = matrix[:3, :3] * (1, np.sign(height), np.sign(height))
        camera = camera_at(eye, axes, (24, 24), perspective=True, half_width=1, near=0.1, far=99)
        rays = ImageRays(camera, (0, 0), (24, 24))
        first = search(world, rays, Query())
        second = search(world, rays, Query(after=first))
        hit = first.instance >= 0
        assert hit.sum() > 20
        assert set(first.instance[hit]) == {facing}
        assert set(second.instance[hit]) == {1 - facing}


@pytest.mark.parametrize(("size", "gap"), [(1, 3e-6), (1e4, 1e-4)])
def test_a_back_face_hides_a_front_face_across_a_real_gap(search, size, gap):
    world = world_of([geometry_of(QUAD * size - (0, 0, gap), UP), geometry_of(QUAD * size, DOWN)])
    assert search(world, world_rays((0.1, 0.2, 2), (0, 0, -1)), Query()).instance == [1]


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize(("size", "centre"), [(1, 0), (1e-3, 0), (1, 300)])
def test_case_53_rays_leave_the_surface_that_they_start_on(search, precision, size, centre):
    rng = np.random.default_rng(5)
    ball, matrix = bumpy_ball(rng, 4, bumps=0), placement(rng, size, size)
    matrix[:3, 3] += centre
    corners = moved(ball.positions[ball.triangles[16:-16]], matrix)[rng.integers(0, 32, 200)]
    origins = np.einsum("nc,ncx->nx", rng.dirichlet([9] * 3, 200), corners).astype(precision)
    along, across = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normals = np.cross(along, across) / size
    normals *= np.sign((normals * (origins - matrix[:3, 3])).sum(1, keepdims=True))
    rising = 10 ** rng.uniform(-2, 1, (200, 1)) * normals
    world, leaving = world_of([ball], [matrix]), Query(leave_surface=True)
    assert (search(world, world_rays(origins, along + rising), Query()).instance == 0).sum() > 20
    assert (search(world, world_rays(origins, along + rising), leaving).instance == -1).all()
    through = search(world, world_rays(origins, matrix[:3, 3] - origins), leaving)
    assert ((through.t > 0.1 * size) & (through.instance == 0)).all()


def test_a_ray_that_leaves_its_surface_still_hits_across_a_thin_gap(search):
    world = world_of([geometry_of(QUAD * 50 + (0, 0, z), UP) for z in (0, 1e-5)])
    origins = [(0, 0, -1e-16), (0.3, 0.7, -1e-16), (2, 1, 0), (2, 1, 0)]
    rays = world_rays(origins, [(0, 0, 1), (0, 0, 1), (0, 0, 1), (1, 0, 1e-5)])
    assert search(world, rays, Query(leave_surface=True)).instance.tolist() == [1] * 4
