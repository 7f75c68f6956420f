"""The compiled BVH gives the very bits that the NumPy search and brute force give."""

from itertools import islice, product

import numpy as np
import pytest

from raypick.core.bvh import backend
from raypick.core.bvh.build import break_even, tlas
from raypick.core.bvh.build.driver import parts_of
from raypick.core.bvh.node import MAX_DEPTH
from raypick.core.cameras.linear import LinearCamera
from raypick.core.numpy_search import single_ray
from raypick.core.query import Query
from raypick.core.rays import ImageRays, PixelRays, WorldRays
from search_scenes import (
    PLACES,
    as_list,
    assert_same,
    beams,
    brute_force,
    bumpy_ball,
    camera_at,
    geometry_of,
    grid,
    layers_by_brute_force,
    placement,
    random_batches,
    random_world,
    rotation,
    soup,
    world_of,
    world_rays,
)

pytestmark = pytest.mark.usefixtures("kernel_cache")

TRIANGLE = [[-1, -1, 0], [1, -1, 0], [0, 1, 0]]


def check(world, rays, threads=2):
    found = backend.closest_hits(world, rays, threads)
    assert_same(found, brute_force(world, rays))
    return found


def hits_in(world, batches):
    return sum(np.count_nonzero(check(world, rays).instance >= 0) for rays in batches)


def looking_down(size=(40, 24), height=5.0, half_width=1.2, perspective=False):
    camera = camera_at(
        (0, 0, height),
        np.eye(3),
        size,
        perspective=perspective,
        half_width=half_width / (height if perspective else 1),
        near=1e-3 * height,
        far=10 * height,
    )
    return ImageRays(camera, (0, 0), size)


def as_pixels(image):
    y, x = np.divmod(np.arange(len(image)), image.size[0])
    return PixelRays(image.camera, np.stack([x, y], axis=1).astype(float))


@pytest.mark.parametrize(("seed", "size", "centre", "distance"), PLACES)
def test_random_scenes(seed, size, centre, distance):
    rng = np.random.default_rng(seed)
    world = random_world(rng, size, centre)
    hits = 0
    for rays in random_batches(rng, size, centre, distance):
        found = check(world, rays)
        hits += np.count_nonzero(found.instance >= 0)
        for row in rng.integers(0, len(rays), 25).tolist():
            expected, scene = as_list(found, row), world.accel.bvh.scene
            assert single_ray.hits_along(world, rays.take(row), True) == expected
            assert backend.first_hit(scene, rays.take(row), Query()) == expected
    assert hits > 1000


@pytest.mark.parametrize("size", [1e-4, 1e-2, 1.0, 1e3, 1e5])
@pytest.mark.parametrize("scaled", ["mesh", "instance"])
def test_no_ray_escapes_a_closed_mesh(size, scaled):
    rng = np.random.default_rng(1)
    ball = bumpy_ball(rng, 7, size if scaled == "mesh" else 1.0)
    matrix = np.eye(4) if scaled == "mesh" else placement(rng, size, size)
    world = world_of([ball], [matrix])
    corners = ball.positions[ball.triangles].astype(float)
    share = rng.random((len(corners), 3, 1))
    on_edges = corners * share + np.roll(corners, 1, axis=1) * (1 - share)
    targets = np.concatenate([ball.positions, on_edges.reshape(-1, 3)])
    for inside in (np.zeros(3), rng.uniform(-0.3, 0.3, 3) * ball.max_abs_coordinate):
        origin = matrix[:3, :3] @ inside + matrix[:3, 3]
        rays = world_rays(origin, (targets - inside) @ matrix[:3, :3].T)
        found = backend.closest_hits(world, rays, 2)
        assert (found.instance == 0).all()
        assert_same(single_ray.closest_hits(world, rays), found)


@pytest.mark.parametrize("size", [1e-30, 1e-19, 1.0, 1e19, 1e28])
@pytest.mark.parametrize(("offset", "distance"), [(0, 3), (0, 1e9), (1e4, 3), (1e4, 1e5)])
def test_float32_culling_keeps_hits_on_vertices_and_edges(size, offset, distance):
    """The far triangle makes the BVH large, so that rays travel far in float32."""
    rng = np.random.default_rng(7)
    ball = bumpy_ball(rng, 5)
    corners = np.concatenate([ball.positions[ball.triangles], [np.add(TRIANGLE, distance)]])
    mesh = geometry_of((corners + offset) * size)
    corners = mesh.positions.reshape(-1, 3, 3)[:-1].astype(float)
    share = rng.random((4, len(corners), 3, 1)).round(1)
    targets = (corners * share + np.roll(corners, 1, axis=1) * (1 - share)).reshape(-1, 3)
    aims = rng.normal(size=targets.shape)
    found = check(world_of([mesh]), world_rays(targets - aims * distance * size, aims))
    assert (found.instance == 0).mean() > 0.9


@pytest.mark.parametrize("perspective", [False, True])
@pytest.mark.parametrize("height", [1.0, 1e8])
def test_pixel_centres_on_the_vertices_and_edges_of_a_flat_grid(perspective, height):
    image = looking_down((33, 33), height, 33 / 32, perspective)
    world = world_of([grid(16)], index=[0, 0])
    for rays in (image, as_pixels(image)):
        inner = check(world, rays).instance.reshape(33, 33)[1:-1, 1:-1]
        assert (inner == 0).all()


def test_rays_along_the_faces_of_boxes():
    steps = np.linspace(-1, 1, 9)
    origins = np.stack(np.meshgrid(steps, steps, [0.0, 1.0, -1e-30]), axis=-1).reshape(-1, 3)
    world = world_of([grid(8)])
    for direction in [(0, 0, -1), (-0.0, 1e-300, -1), (1e-17, 0, -1), (1, 0, 0), (1, 1, -1)]:
        check(world, world_rays(origins, direction))
    assert (check(world, world_rays(origins, (0, 0, -1), -2.0)).instance == 0).all()


def test_rays_in_the_plane_of_slanting_triangles_hit_on_them_or_not_at_all():
    rng = np.random.default_rng(0)
    corners, starts, aims = (np.c_[each, -each.sum(1)] for each in rng.uniform(-9, 9, (3, 1500, 2)))
    corners = corners[:150].round()
    corners[:, 2] = -corners[:, :2].sum(1)
    rays = world_rays(starts, aims)
    found = check(world_of([geometry_of(corners)]), rays)
    hit = found.instance == 0
    points = (
        starts + aims / np.linalg.norm(aims, axis=1)[:, None] * np.where(hit, found.t, 0)[:, None]
    )
    triangles = corners.reshape(-1, 3, 3)[found.triangle[hit]]
    assert hit.any()
    assert (points[hit] >= triangles.min(axis=1) - 1e-9).all()
    assert (points[hit] <= triangles.max(axis=1) + 1e-9).all()


@pytest.mark.parametrize("kinds", [("f4", "f4"), ("f4", "f8"), ("f8", "f4")])
def test_rays_may_be_float32_and_broadcast(kinds):
    rng = np.random.default_rng(0)
    origins = np.broadcast_to(np.array([0.1, 0.2, 0.3], kinds[0]), (300, 3))
    limits = np.broadcast_to(0.0, 300), np.broadcast_to(np.inf, 300)
    rays = WorldRays(origins, rng.normal(size=(300, 3)).astype(kinds[1]), *limits)
    world = random_world(rng)
    assert_same(single_ray.closest_hits(world, rays), check(world, rays))


def test_rays_may_be_any_view_of_a_table():
    rng = np.random.default_rng(0)
    table = np.asfortranarray(rng.normal(size=(602, 8)))[::-2]
    rays = WorldRays(table[:, 5:2:-1], table[:, :3], table[:, 6], table[:, 7] + 9)
    assert (check(random_world(rng), rays).instance >= 0).any()


def test_the_range_includes_both_ends():
    rays = world_rays([(0, 0, 2)] * 4, (0, 0, -1), np.array([2, 0, 2.5, 3]), np.array([2, 1, 9, 1]))
    assert check(world_of([geometry_of(TRIANGLE)]), rays).instance.tolist() == [0, -1, -1, -1]


@pytest.mark.parametrize("seed", range(3))
def test_a_camera_among_triangles_that_reach_behind_it(seed):
    rng = np.random.default_rng(seed)
    world = world_of([soup(rng, 40, 3.0), grid(1)], [np.eye(4), np.diag([1e6, 1e6, 1, 1])])
    eye, size = rng.uniform(-0.5, 0.5, 3), (70, 40)
    camera = camera_at(eye, rotation(rng), size, perspective=True, half_width=4, near=1e-6, far=1e9)
    image = ImageRays(LinearCamera(camera.params._replace(far=np.inf)), (0, 0), size)
    assert (check(world, image).instance >= 0).mean() > 0.5


def test_a_rectangle_may_overhang_the_view():
    rays = ImageRays(looking_down(half_width=0.5).camera, (-9, -5), (70, 41))
    assert np.count_nonzero(check(world_of([grid(3)]), rays).instance == 0) == 40 * 24


@pytest.mark.parametrize("size", [(1, 1), (31, 40), (70, 15), (32, 16), (33, 17), (70_000, 1)])
def test_images_that_are_no_whole_number_of_tiles(size):
    """Where a tile is padded, it meets instances that the image does not."""
    rng = np.random.default_rng(0)
    world = world_of([grid(2)], [placement(rng, 1, 0.3) for _ in range(30)], [0] * 30)
    image = ImageRays(looking_down((80, 60)).camera, (5, 20), size)
    found = None
    for expected in islice(layers_by_brute_force(world, image), 2):
        found = backend.closest_hits(world, image, 2, Query(after=found))
        assert_same(found, expected)


@pytest.mark.parametrize("stray", [np.nan, np.inf, -np.inf, 1e30, -3e38])
def test_stray_vertices(stray):
    rng = np.random.default_rng(2)
    mesh = soup(rng, 200)
    mesh.positions[rng.integers(0, 600, 5), rng.integers(0, 3, 5)] = stray
    mesh.triangles[::7, 2] = mesh.triangles[::7, 1]
    world = world_of([mesh])
    assert hits_in(world, random_batches(rng, 0.4)) > 500


@pytest.mark.parametrize(
    "make_world",
    [
        lambda: world_of([], np.zeros((0, 4, 4))),
        lambda: world_of([geometry_of([])]),
        lambda: world_of([geometry_of(np.ones((60, 3)))]),
        lambda: world_of([geometry_of(np.full((3, 3), np.nan))]),
        lambda: world_of([grid(2)], index=[-1, -1]),
        lambda: world_of([grid(2)], [np.diag([0, 0, 0, 1])]),
    ],
)
def test_worlds_with_nothing_to_hit(make_world):
    world = make_world()
    for rays in (looking_down(), as_pixels(looking_down())):
        assert (check(world, rays).instance == -1).all()


def test_empty_meshes_among_others():
    world = world_of([geometry_of([]), grid(2), geometry_of([]), geometry_of([]), grid(5)])
    assert check(world, looking_down()).instance_was_hit.tolist() == [
        False,
        True,
        False,
        False,
        False,
    ]


def test_empty_batches():
    camera = looking_down().camera
    nowhere = np.zeros((0, 3))
    empty = (ImageRays(camera, (0, 0), (0, 0)), PixelRays(camera, nowhere[:, :2]))
    for rays in (*empty, world_rays(nowhere, nowhere)):
        found = backend.closest_hits(world_of([grid(2)]), rays, 2)
        assert (len(found.t), found.instance_was_hit.tolist()) == (0, [False])


def test_flattened_and_very_unevenly_scaled_instances():
    rng = np.random.default_rng(3)
    matrices = [placement(rng, 1) @ np.diag([1, 2, z, 1]) for z in (0, 1e-4, 1e-7, 1e-10)]
    matrices += [matrix @ placement(rng, 0) for matrix in matrices]
    world = world_of([bumpy_ball(rng, 6)], matrices, [0] * 8)
    assert hits_in(world, random_batches(rng)) > 100


def test_a_million_coincident_triangles():
    world = world_of([geometry_of(TRIANGLE, np.tile([0, 1, 2], (1_000_000, 1)))])
    for rays in (looking_down((640, 480)), as_pixels(looking_down((640, 480)))):
        expected = brute_force(world_of([geometry_of(TRIANGLE)]), rays)
        assert_same(backend.closest_hits(world, rays, 2), expected)


def test_many_coincident_instances():
    world = world_of([geometry_of(TRIANGLE)], index=[0] * 3000)
    for rays in (looking_down(), as_pixels(looking_down())):
        assert_same(
            backend.closest_hits(world, rays, 2), brute_force(world_of(world.geometries), rays)
        )


def depth_of(tree):
    child_refs = parts_of(tree)[0]["refs"]
    level, depth = np.array([0]), 0
    while len(level):
        children = child_refs[level].ravel()
        level, depth = children[(children & 3 < 2) & (children != 0)] >> 2, depth + 1
    return depth


def test_nested_triangles_cannot_make_a_tree_too_deep():
    sizes = np.geomspace(1e-18, 1e18, 6000)[:, None, None]
    mesh = geometry_of(sizes * np.array([[-1, -1, -1], [1, -1, -1], [0, 1, -2]]))
    world = world_of([mesh])
    assert hits_in(world, [looking_down((12, 8)), as_pixels(looking_down((12, 8)))]) > 50
    assert depth_of(mesh.accel.blas) <= MAX_DEPTH


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_mesh_large_enough_to_be_built_in_rounds(threads):
    rng = np.random.default_rng(4)
    world = world_of([soup(rng, 3), bumpy_ball(rng, 160, bumps=0.002), soup(rng, 50)])
    image = looking_down((200, 120), perspective=True)
    found = backend.closest_hits(world, image, threads)
    assert_same(backend.closest_hits(world, as_pixels(image), threads), found)
    for row in rng.integers(0, len(image), 60).tolist():
        assert single_ray.hits_along(world, image.take(row), True) == as_list(found, row)


@pytest.mark.parametrize(("seed", "size", "centre", "distance"), PLACES[:5] + PLACES[6:8])
def test_flattening_gives_the_same_answers(seed, size, centre, distance):
    """The last instance is too sheared to be flattened, and the one before has no mesh."""
    rng = np.random.default_rng(seed)
    meshes = [soup(rng, 60), beams(rng, 10), bumpy_ball(rng, 5), grid(4)]
    matrices = np.tile(np.eye(4), (10, 1, 1))
    for matrix in matrices:
        matrix[:3] = np.c_[rotation(rng) * rng.uniform(0.5, 2, 3), rng.normal(0, 0.1, 3)] * size
    matrices[-1, :3, 0] += 20 * matrices[-1, :3, 1]
    world = world_of(meshes, matrices, [0, 1, 2, 3] * 2 + [-1, 2], rng.random(10) < 0.3)
    assert sorted(break_even.flat_scene(world, 10**6, 2).members) == list(range(8))
    batches = list(random_batches(rng, size, centre, distance))
    corners = meshes[2].positions @ matrices[2, :3, :3].T + matrices[2, :3, 3]
    aims = rng.normal(size=corners.shape)
    batches.append(world_rays(corners - aims * (distance or size), aims))
    assert hits_in(world, batches) > 200

    for rays, hidden in product(batches, (9, 0)):
        mask, found = np.arange(10) != hidden, None
        for expected in islice(layers_by_brute_force(world, rays, mask), 3):
            found = backend.closest_hits(world, rays, 2, Query(mask=mask, after=found))
            assert_same(found, expected)


def test_only_many_rays_through_overlapping_instances_flatten_them():
    rng = np.random.default_rng(0)
    apart = np.tile(np.eye(4), (6, 1, 1))
    apart[:, 0, 3] = 9 * np.arange(6)
    for matrices, count, expected in [(None, 1000, 0), (None, 100_000, 1), (apart, 100_000, 0)]:
        world = world_of([soup(rng, 20) for _ in range(6)], matrices)
        rays = world_rays((0, 0, 3), rng.normal((0, 0, -3), size=(count, 3)))
        assert (check(world, rays).instance >= 0).any()
        assert (world.accel.bvh.flat is not None) == expected


def test_a_flat_scene_is_kept_however_many_rays_follow():
    rng = np.random.default_rng(0)
    world = world_of([beams(rng, 80) for _ in range(6)])
    break_even.presplit(world, 0, 1)
    flat = break_even.flat_scene(world, 10**6, 1)
    assert break_even.presplit(world, 10**7, 1).flat is flat is not None


def test_flattening_leaves_out_what_a_mask_hides_and_ends_with_a_move():
    rng = np.random.default_rng(0)
    world, mask = world_of([soup(rng, 20) for _ in range(6)]), np.arange(6) != 2
    assert sorted(break_even.flat_scene(world, 10**6, 2, mask).members) == [0, 1, 3, 4, 5]
    assert break_even.flat_scene(world, 10**6, 2, ~mask) is None
    assert hits_in(world, random_batches(rng, 0.3)) > 500
    moved = world.moved(np.array([0]), placement(rng)[None])
    assert moved.accel.bvh_to_refit.flat is None
    assert hits_in(moved, random_batches(rng, 0.3)) > 500


def test_many_small_meshes():
    rng = np.random.default_rng(5)
    meshes = [soup(rng, count) for count in rng.integers(0, 30, 300)]
    world = world_of(meshes, [placement(rng, 2, 0.3) for _ in meshes])
    assert hits_in(world, list(random_batches(rng))[::3]) > 100


@pytest.mark.parametrize(("size", "centre"), [(1.0, 0.0), (1e-5, 0.0), (1.0, 1e4)])
def test_sliced_trees_give_the_same_answers(size, centre):
    rng = np.random.default_rng(6)
    sticks = [placement(rng, 2 * size, size) @ np.diag([0.05, 0.05, 3, 1]) for _ in range(80)]
    matrices = np.array([placement(rng, size, 2 * size), *sticks])
    matrices[:, :3, 3] += centre
    world = world_of([beams(rng, 80), bumpy_ball(rng, 2)], matrices, [0] + [1] * 80)
    plain = tlas.ensure_tlas(world, 1).scene.bvhs.copy()
    break_even.presplit(world, 100_000, 1)
    sliced = world.accel.bvh.scene.bvhs
    assert (sliced["node_count"] > plain["node_count"]).tolist() == [True, False, True]
    assert hits_in(world, random_batches(rng, size, centre)) > 500
