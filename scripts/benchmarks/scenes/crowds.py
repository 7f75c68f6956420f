"""Many objects or instances."""

import bpy
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from . import shapes
from .datablocks import add_box, add_object, add_points_through_node, new_mesh

FACES_PER_SUBDIVIDED_TRIANGLE = 12  # at the two levels of a default Subdivision's render


def _spots(number: int, random: Generator) -> NDArray[np.float64]:
    """Places in a slab that objects about 2 wide fill a few layers deep."""
    return random.uniform(-1, 1, (number, 3)) * (1, 1, 0.15) * 0.7 * number**0.5


def scatter_objects(
    number: int, mesh_count: int, random: Generator, triangles: int | None = None
) -> None:
    sizes = [triangles] * mesh_count if triangles else random.integers(50, 300, mesh_count).tolist()
    meshes = [new_mesh(shapes.bumpy_ring(size, random), f"M{i}") for i, size in enumerate(sizes)]
    for index, spot in enumerate(_spots(number, random)):
        added = add_object(meshes[index % mesh_count], f"Object {index}")
        added.location = spot
        added.rotation_euler = random.uniform(0, 2 * np.pi, 3)
        added.scale = random.uniform(0.6, 1.4, 3)


def scatter_instances(number: int, triangles: int, random: Generator) -> None:
    """Geometry Nodes puts a turned copy of one object on each vertex of another."""
    tree, scatter = add_points_through_node(_spots(number, random), "GeometryNodeInstanceOnPoints")
    source = tree.nodes.new("GeometryNodeObjectInfo")
    source.inputs["As Instance"].default_value = True
    mesh = new_mesh(shapes.bumpy_ring(triangles, random))
    source.inputs["Object"].default_value = bpy.data.objects.new("Source", mesh)
    place = tree.nodes.new("GeometryNodeInputPosition")
    tree.links.new(source.outputs["Geometry"], scatter.inputs["Instance"])
    tree.links.new(place.outputs[0], scatter.inputs["Rotation"])


def scatter_children(number: int, random: Generator) -> None:
    """A mesh of loose vertices instances its child on each."""
    parent = add_object(new_mesh(shapes.Shape(_spots(number, random), np.empty((0, 3)))))
    parent.instance_type = "VERTS"
    add_object(new_mesh(shapes.bumpy_ring(200, random)), "Source").parent = parent


def scatter_particles(number: int, random: Generator) -> None:
    """Hair particles put copies of one object on a box."""
    emitter = add_box((0, 0, 0), _spots(number, random).max(axis=0), "Object")
    settings = emitter.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.particle_size = "HAIR", number, 1 / settings.hair_length
    settings.render_type = "OBJECT"
    settings.instance_object = add_object(new_mesh(shapes.bumpy_ring(200, random)), "Source")


def scatter_subdivided(number: int, random: Generator) -> None:
    scatter_objects(number, number, random, triangles=400)
    for each in bpy.data.objects:
        each.modifiers.new("Subdivision", "SUBSURF")


def nest_instances(levels: int) -> None:
    """Collections that each hold ten instances of the last, in a row."""
    inner = bpy.data.collections.new("Box")
    box = new_mesh(shapes.Shape(0.4 * shapes.BOX_CORNERS, shapes.BOX_FACES))
    inner.objects.link(bpy.data.objects.new("Box", box))
    for level in range(levels):
        outer = bpy.data.collections.new("Ten")
        for place in range(10):
            empty = bpy.data.objects.new("Instancer", None)
            empty.instance_type, empty.instance_collection = "COLLECTION", inner
            empty.location[level % 3] = place * 10 ** (level // 3)
            outer.objects.link(empty)
        inner = outer
    bpy.context.scene.collection.children.link(inner)
