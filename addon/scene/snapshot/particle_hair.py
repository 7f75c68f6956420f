"""Reads an emitter's particle hair from the paths that Blender has cached for it."""

from itertools import chain

import numpy as np
from bpy.types import Object, ParticleSettings, ParticleSystem
from numpy.typing import NDArray

from .points_and_hair import ControlPoints


def _hair_systems(emitter: Object, render: bool) -> list[ParticleSystem]:
    """Those of an evaluated object that are shown as strands."""
    return [
        modifier.particle_system
        for modifier in emitter.modifiers
        if modifier.type == "PARTICLE_SYSTEM"
        and (modifier.show_render if render else modifier.show_viewport and emitter.mode != "EDIT")
        and (settings := modifier.particle_system.settings).type == "HAIR"
        and settings.render_type == "PATH"
        and (render or settings.display_method == "RENDER")
    ]


def read_particle_hair(emitter: Object, render: bool, segments: int) -> ControlPoints | None:
    """The hairs of all its systems, one after another."""
    to_local = np.linalg.pinv(np.nan_to_num(np.array(emitter.matrix_world, np.float64)))
    points, sizes, materials = [], [], []
    for system in _hair_systems(emitter, render):
        paths = _read_paths(system, emitter, render)
        # Past a path's end, and for a hair that is not shown, Blender gives the world's origin.
        present = np.logical_or.accumulate(paths.any(axis=2)[:, ::-1], axis=1)[:, ::-1]
        keys = np.empty((*present.shape, 4), np.float32)
        keys[..., :3] = paths @ to_local[:3, :3].T + to_local[:3, 3]
        keys[..., 3] = _radii(keys[..., :3], present, system.settings)
        points.append(keys[present])
        sizes.append(present.sum(axis=1))
        materials.append(np.full(len(paths), system.settings.material - 1, np.int32))
    if not sum(map(len, points)):
        return None
    ends = np.concatenate(sizes).cumsum(dtype=np.intp)
    return ControlPoints(np.concatenate(points), ends, segments, np.concatenate(materials))


def _read_paths(system: ParticleSystem, emitter: Object, render: bool) -> NDArray[np.float32]:
    """World positions, indexed [hair, step]. Children replace their parents."""
    settings = system.settings
    parents = len(system.particles)
    children = len(system.child_particles) if settings.child_type != "NONE" else 0
    with_parents = not children or (settings.use_parent_particles and not render)
    hairs = range(0 if with_parents else parents, parents + children)
    count = 2 ** (settings.render_step if render else settings.display_step) + 1
    steps = range(count + (settings.kink_extra_steps if settings.kink == "SPIRAL" else 0))
    # Blender has no way to read paths in bulk, and this call is most of the time taken.
    point = system.co_hair
    vectors = (point(emitter, particle_no=hair, step=step)[:] for hair in hairs for step in steps)
    numbers = np.fromiter(chain.from_iterable(vectors), np.float32, 3 * len(hairs) * len(steps))
    return numbers.reshape(len(hairs), len(steps), 3)


def _radii(
    paths: NDArray[np.float32], present: NDArray[np.bool_], settings: ParticleSettings
) -> NDArray[np.float64]:
    """From the root's diameter to the tip's, by a power of the length that is left."""
    steps = np.diff(paths, axis=1, append=paths[:, -1:])
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps)) * np.roll(present, -1, axis=1)
    left = lengths[:, ::-1].cumsum(axis=1, dtype=np.float64)[:, ::-1]
    share = np.divide(left, left[:, :1], out=np.ones_like(left), where=left[:, :1] > 0)
    shape = settings.shape
    with np.errstate(divide="ignore"):
        power = 1.0 + shape if shape < 0.0 else np.divide(1.0, 1.0 - shape)
    root, tip = settings.root_radius, settings.tip_radius  # diameters, whatever their names
    radii = (tip + share**power * (root - tip)) * (settings.radius_scale / 2)
    if settings.use_close_tip:
        radii[:, -1] = 0.0
    return radii
