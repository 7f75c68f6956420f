"""Short ways to build point clouds and hair."""

import bpy
import numpy as np

import scenes


def _set_radii(data, radii):
    if radii is not None:
        values = data.attributes.new("radius", "FLOAT", "POINT").data
        values.foreach_set("value", np.broadcast_to(np.float32(radii), len(values)).copy())


def point_cloud(positions, radii=None, name="Cloud", **values):
    cloud = scenes.mesh(positions, [], name)
    _set_radii(cloud.data, radii)
    scenes.enter("OBJECT", cloud)
    bpy.ops.object.convert(target="POINTCLOUD")
    return scenes.configure(bpy.context.object, **values)


def random_cloud(count=150, seed=0, **values):
    random = np.random.default_rng(seed)
    return point_cloud(random.normal(size=(count, 3)), random.uniform(0.03, 0.25, count), **values)


def curves(paths, radii=None, name="Hair", **values):
    data = bpy.data.hair_curves.new(name)
    data.add_curves([len(path) for path in paths])
    positions = np.concatenate(paths).astype(np.float32)
    data.attributes["position"].data.foreach_set("vector", positions.ravel())
    _set_radii(data, radii)
    return scenes.add(name, data, **values)


def random_curves(count=40, seed=0, root=0.06, tip=0.02, **values):
    """Wavy hairs of 2 to 7 points that stand on the plane z = 0."""
    random = np.random.default_rng(seed)
    paths, radii = [], []
    for size in random.integers(2, 8, count):
        steps = random.normal((0, 0, 0.3), 0.18, (size, 3))
        steps[0] = (*random.uniform(-2, 2, 2), 0)
        paths.append(steps.cumsum(axis=0))
        radii.append(np.linspace(root, tip, size))
    return curves(paths, np.concatenate(radii), **values)


def particle_hair(emitter, count=40, **values):
    settings = scenes.modify(emitter, "PARTICLE_SYSTEM").particle_system.settings
    scenes.configure(settings, type="HAIR", count=count, hair_length=1.5, radius_scale=0.1)
    return scenes.configure(settings, **values)
