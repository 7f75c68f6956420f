"""Leaf cards, points and hairs."""

import bpy
import numpy as np
from bpy.types import Material
from numpy.random import Generator

from . import shapes
from .datablocks import add_box, add_object, add_points_through_node, new_mesh

CARD = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
POINTS_PER_HAIR = 5
HAIR_RADIUS = 0.0012  # at the root: about a pixel


def add_tree(cards: int, random: Generator) -> None:
    """A crown about 2 wide, through whose middle a ray crosses some eight cards."""
    directions = random.normal(size=(cards, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    centres = directions * random.random((cards, 1)) ** (1 / 3)
    axes, _ = np.linalg.qr(random.normal(size=(cards, 3, 3)))
    corners = centres[:, None] + (CARD - 0.5) @ axes[:, :2] * 6 / cards**0.5
    crown = new_mesh(shapes.Shape(corners.reshape(-1, 3), np.arange(4 * cards).reshape(-1, 4)))
    crown.uv_layers.new().uv.foreach_set("vector", np.tile(CARD, (cards, 1)).ravel())
    crown.materials.append(_leaf_material())
    add_object(crown, "Crown")
    add_box((0, 0, -0.6), (0.06, 0.06, 0.7), "Trunk")


def add_point_cloud(points: int, random: Generator) -> None:
    """The scan's vertices as spheres that about touch, over a floor."""
    positions = shapes.bumpy_ring(2 * points, random).positions
    _, to_points = add_points_through_node(positions, "GeometryNodeMeshToPoints")
    to_points.inputs["Radius"].default_value = 2 / points**0.5
    add_box((0, 0, -0.6), (1, 1, 0.01), "Floor")


def add_fur(hairs: int, random: Generator) -> None:
    """Drooping hair curves all over a ring."""
    skin = shapes.bumpy_ring(20_000, random)
    a, b, c = skin.positions[random.choice(skin.faces, hairs)].transpose(1, 0, 2)
    u, v = random.dirichlet((1, 1, 1), hairs).T[:2, :, None]
    roots, normals = a + u * (b - a) + v * (c - a), np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    along = np.linspace(0, 1, POINTS_PER_HAIR).reshape(-1, 1)
    points = roots[:, None] + 0.12 * along * normals[:, None] - along**2 * (0, 0, 0.05)
    radii = np.tile(HAIR_RADIUS * (1 - 0.7 * along.ravel()), hairs)

    fur = bpy.data.hair_curves.new("Fur")
    fur.add_curves([POINTS_PER_HAIR] * hairs)
    fur.attributes["position"].data.foreach_set("vector", points.astype(np.float32).ravel())
    radius = fur.attributes.new("radius", "FLOAT", "POINT")
    radius.data.foreach_set("value", radii.astype(np.float32))
    add_object(fur, "Fur")
    add_object(new_mesh(skin), "Skin")


def _leaf_material() -> Material:
    """An image's alpha, which covers two fifths of the card, feeds the Principled BSDF."""
    size = 512
    y, x = (np.indices((size, size)) + 0.5) / size
    pixels = np.ones((size, size, 4), np.float32)
    pixels[..., 3] = abs(x - 0.5) < 0.31 * np.sin(np.pi * y)
    image = bpy.data.images.new("Leaf", size, size, alpha=True)
    image.pixels.foreach_set(pixels.ravel())
    image.pack()

    material = bpy.data.materials.new("Leaf")
    if not material.node_tree:  # before Blender 5.0
        material.use_nodes = True
    tree = material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    tree.links.new(texture.outputs["Alpha"], tree.nodes["Principled BSDF"].inputs["Alpha"])
    return material
