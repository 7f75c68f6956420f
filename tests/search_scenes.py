"""Worlds and rays for the tests of the searches, and brute force to check them against."""

import itertools

import numpy as np

from raypick.core.cameras.linear import LinearCamera, as_rows
from raypick.core.cameras.view import View
from raypick.core.error_bounds import COINCIDENT_LIMIT
from raypick.core.geometry import Geometry
from raypick.core.pipeline import local_to_triangle, world_to_local
from raypick.core.rays import (
    COLUMN_TYPES,
    MISS,
    HitRecord,
    HitRecords,
    ImageRays,
    PixelRays,
    WorldRays,
)
from raypick.core.triangle import has_area
from raypick.core.world import World

# Seed, size of the scene, its distance from the origin, and the eye's distance from it.
PLACES = [
    (0, 1.0, 0.0, None),
    (1, 1.0, 0.0, None),
    (2, 1.0, 0.0, None),
    (3, 1e-5, 0.0, None),
    (4, 1e6, 0.0, None),
    (5, 1.0, 1e6, None),
    (6, 1.0, 0.0, 1e7),
    (7, 1e-5, 0.0, 1e3),
    (8, 1e-5, 1e6, None),
]


def geometry_of(positions, triangles=None):
    positions = np.array(positions, np.float32).reshape(-1, 3)
    triangles = np.arange(len(positions)) if triangles is None else triangles
    return Geometry(positions, np.array(triangles, np.int32).reshape(-1, 3))


def world_of(geometries, matrices=None, index=None, cull_backfaces=None):
    index = np.arange(len(geometries)) if index is None else np.array(index)
    matrices = np.tile(np.eye(4), (len(index), 1, 1)) if matrices is None else np.array(matrices)
    cull_backfaces = (
        np.zeros(len(index), bool) if cull_backfaces is None else np.array(cull_backfaces)
    )
    return World(geometries, index, matrices, cull_backfaces)


def soup(rng, count, size=0.3):
    return geometry_of(rng.uniform(-1, 1, (count, 1, 3)) + rng.normal(0, size, (count, 3, 3)))


def needles(rng, count):
    ends = rng.uniform(-1, 1, (count, 2, 3))
    return geometry_of(np.concatenate([ends, ends[:, :1] + rng.normal(0, 0.02, (count, 1, 3))], 1))


def beams(rng, count):
    """Long slanting tubes with four sides."""
    ends = rng.uniform(-1, 1, (count, 2, 1, 3)) + rng.normal(0, 0.01, (count, 1, 4, 3))
    sides = quads(2, 5) + 10 * np.arange(count)[:, None, None]
    return geometry_of(ends[:, :, [0, 1, 2, 3, 0]], sides)


def quads(rows, columns):
    """Triangles over a grid of this many vertices."""
    index = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def grid(side):
    """A flat square from -1 to 1, so that its boxes are flat too."""
    y, x = np.meshgrid(*[np.linspace(-1, 1, side + 1)] * 2, indexing="ij")
    return geometry_of(np.stack([x, y, 0 * x], axis=-1), quads(side + 1, side + 1))


def bumpy_ball(rng, rings, size=1.0, bumps=0.1):
    """Closed: the seam and each pole repeat their coordinates exactly."""
    up, around = np.meshgrid(
        np.linspace(0, np.pi, rings + 1), np.linspace(0, 2 * np.pi, 2 * rings + 1), indexing="ij"
    )
    points = np.stack([np.sin(up) * np.cos(around), np.sin(up) * np.sin(around), np.cos(up)], -1)
    points *= rng.uniform(1 - bumps, 1 + bumps, (*up.shape, 1))
    points[:, -1], points[0], points[-1] = points[:, 0], points[0, 0], points[-1, 0]
    points[[0, -1], -1] = points[[0, -1], 0]
    return geometry_of(points * size, quads(*up.shape))


def rotation(rng):
    return np.linalg.qr(rng.normal(size=(3, 3)))[0]


def placement(rng, spread=2.0, size=1.0):
    """Turned, moved, and scaled unevenly, sometimes by a negative amount or with shear."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation(rng) * rng.uniform(0.3, 1.5, 3) * rng.choice([-size, size], 3)
    if rng.random() < 0.3:
        matrix[:3, :3] = matrix[:3, :3] @ rotation(rng)
    matrix[:3, 3] = rng.uniform(-spread, spread, 3)
    return matrix


def random_world(rng, size=1.0, centre=0.0):
    geometries = [soup(rng, 150), needles(rng, 60), bumpy_ball(rng, 6), grid(4), soup(rng, 1)]
    index = rng.integers(-1, len(geometries), 20)
    matrices = np.array([placement(rng, 2 * size, size) for _ in index])
    matrices[:, :3, 3] += centre
    index[-3:], matrices[-3:] = index[:3], matrices[:3]  # exact ties between instances
    return world_of(geometries, matrices, index, rng.random(len(index)) < 0.3)


def camera_at(eye, axes, size, *, perspective, half_width, near, far, y_sign=-1.0, shift=0.0):
    """`half_width` is a slope if in perspective, else a length."""
    half_height = half_width * size[1] / size[0]
    projection = np.diag([1 / half_width, 1 / half_height, -2 / (far - near), 1.0])
    projection[2, 3] = -(far + near) / (far - near)
    projection[0, 2 if perspective else 3] = shift
    if perspective:
        projection[2:, 2:] = [[projection[2, 3], -2 * far * near / (far - near)], [-1, 0]]
    inverse_view = np.eye(4)
    inverse_view[:3, :3], inverse_view[:3, 3] = axes, eye
    origin = "top-left" if y_sign < 0 else "bottom-left"
    params = View(np.eye(4), projection, size, origin=origin).camera.params
    exact = {"near": float(near), "far": float(far), "inverse_view": as_rows(inverse_view)}
    return LinearCamera(params._replace(**exact))


def world_rays(origins, directions, near=0.0, far=np.inf, planes=()):
    origins, directions = np.broadcast_arrays(np.atleast_2d(origins), np.atleast_2d(directions))
    limits = (np.broadcast_to(np.float64(each), len(origins)) for each in (near, far))
    return WorldRays(origins.astype(float), directions.astype(float), *limits, planes)


def random_batches(rng, size=1.0, centre=0.0, distance=None):
    """Rays of every kind at a `random_world`, from within it unless a distance is given."""
    normal = rng.normal(size=3)
    plane = (*normal.tolist(), float(size - normal.sum() * centre))
    planes = (plane,) if rng.random() < 0.5 else ()
    away = rng.uniform(0, 5) * size if distance is None else distance
    for perspective in (True, False):
        axes = rotation(rng)
        camera = camera_at(
            centre + axes[:, 2] * away,
            axes,
            (45, 35),
            perspective=perspective,
            half_width=3 * size / (max(away, 2 * size) if perspective else 1),
            near=(0.05 if perspective else -1.0) * size,
            far=away + rng.uniform(1, 6) * size,
            y_sign=float(rng.choice([-1, 1])),
            shift=rng.uniform(-0.3, 0.3),
        )
        yield ImageRays(camera, (0, 0), (45, 35), planes)
        yield ImageRays(camera, (7, 12), (33, 9), planes)
        yield PixelRays(camera, rng.uniform(-3, 48, (300, 2)), planes)
    targets = centre + rng.uniform(-2, 2, (600, 3)) * size
    directions = rng.normal(size=(600, 3))
    directions[:200] *= np.eye(3)[rng.integers(0, 3, 200)] + np.eye(3)[rng.integers(0, 3, 200)]
    origins = targets - directions / np.linalg.norm(directions, axis=1, keepdims=True) * away
    near, far = away + rng.uniform(-6, 1, 600) * size, away + rng.uniform(-1, 6, 600) * size
    yield world_rays(origins, directions * 10.0 ** rng.uniform(-9, 9, (600, 1)), near, far, planes)
    yield world_rays(origins, directions, -np.inf)


def every_hit(world, rays, mask=None):
    """Every ray against every triangle. Gives each hit's ray and HitRecord columns, in order."""
    found = [[np.zeros(0, kind) for kind in (np.intp, *COLUMN_TYPES)]]
    with np.errstate(all="ignore"):
        ray = rays.take(np.arange(len(rays)))
        for instance in np.flatnonzero(world.geometry_index >= 0):
            geometry = world.geometries[world.geometry_index[instance]]
            if not len(geometry.triangles) or (mask is not None and not mask[instance]):
                continue
            corners = geometry.positions[geometry.triangles].astype(float)
            a, b, c = corners.transpose(1, 2, 0)[..., None]
            met = local_to_triangle(world_to_local(world.world_to_local[instance], ray), a, b, c)
            hit = met.hit & has_area(a, b, c) & (met.front | ~world.cull_backfaces[instance])
            triangles, rows = np.nonzero(hit)
            where = (met.u[hit], met.v[hit], met.front[hit])
            found.append([rows, met.t[hit], np.full(len(rows), instance), triangles, *where])
    rows, t, instances, triangles, *_ = columns = list(
        map(np.concatenate, zip(*found, strict=True))
    )
    back = ~columns[-1]
    farther = np.minimum(
        world.back_face_margins[instances], COINCIDENT_LIMIT * (t - ray.near[rows])
    )
    order = np.lexsort((triangles, instances, back, t + back * farther, rows))
    return [column[order] for column in columns]


def layers_by_brute_force(world, rays, mask=None):
    """Each ray's first hit, then each one's second, and so on without end."""
    rows, *columns = every_hit(world, rays, mask)
    depths = np.arange(len(rows)) - np.searchsorted(rows, rows)
    for depth in itertools.count():
        layer = [np.full(len(rays), value) for value in MISS]
        for filled, column in zip(layer, columns, strict=True):
            filled[rows[depths == depth]] = column[depths == depth]
        yield HitRecords.of(layer, len(world))


def brute_force(world, rays, mask=None):
    return next(layers_by_brute_force(world, rays, mask))


def assert_same(found, expected):
    for name, ours, wanted in zip(HitRecord._fields, found.columns, expected.columns, strict=True):
        assert ours.dtype == wanted.dtype, name
        np.testing.assert_array_equal(ours, wanted, err_msg=name)
    hit = np.flatnonzero(found.instance_was_hit).tolist()
    assert hit == sorted(set(expected.instance.tolist()) - {-1})


def as_list(records, row):
    """What a search for the first hit of this one ray should give."""
    return [records.at(row)] if records.instance[row] >= 0 else []
