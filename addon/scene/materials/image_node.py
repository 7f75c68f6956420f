"""The Image Texture node: from a vector to places on the image."""

import numpy as np

from .arithmetic import clamp, divide, each, length, transform
from .images import ImageUse
from .node_tree import NodeReader
from .program import Triple, Value, where


def image_texture(node: NodeReader) -> Value:
    settings = node.node
    if settings.image is None:
        return node.unknown("which has no image")
    use = ImageUse.of(settings.image, settings.image_user, color=node.output == "Color")
    filtering = settings.interpolation, settings.extension
    # Cycles leaves colour multiplied by alpha unless the material makes use of alpha itself.
    straight = settings.outputs["Alpha"].is_linked

    def sample(u: Value, v: Value) -> Triple:
        arguments = use, u, v, filtering, straight, node.description
        return node.rows_at_hit(3 if use.color else 1, "sample", *arguments)

    vector = _vector(node)
    if settings.projection == "BOX":
        normal = node.rows_at_hit(3, "local_normal")
        weights = _box_weights(normal, settings.projection_blend)
        sides = [sample(u, v) for u, v in _box_sides(vector, normal)]
        channels = tuple(sum(map(np.multiply, c, weights)) for c in zip(*sides, strict=True))
    else:
        channels = sample(*_project(settings.projection, vector))
    return channels if use.color else channels[0]


def _vector(node: NodeReader) -> Triple:
    """After the Texture Mapping that the node has in the sidebar."""
    vector = node.input(0) if node.is_linked else node.uv()
    mapping = node.node.texture_mapping
    by_axis = dict(zip("XYZ", vector, strict=True))
    axes = mapping.mapping_x, mapping.mapping_y, mapping.mapping_z
    vector = tuple(by_axis.get(axis, 0.0) for axis in axes)
    placement = mapping.translation[:], mapping.rotation[:], mapping.scale[:]
    return transform(mapping.vector_type, vector, *placement)


def _project(projection: str, vector: Triple) -> Triple:
    if projection == "FLAT":
        return vector[:2]
    x, y, z = centred = tuple(2 * component - 1 for component in vector)
    around = 0.5 - np.arctan2(x, y) / (2 * np.pi)
    if projection == "TUBE":
        return around, vector[2]
    return around, 1 - np.arccos(clamp(divide(z, length(centred)), -1.0)) / np.pi


def _box_sides(vector: Triple, normal: Triple) -> list[Triple]:
    """For the sides along X, Y and Z, each flipped so that it reads right from outside."""
    x, y, z = vector
    return [
        (where(normal[0] < 0, 1 - y, y), z),
        (where(normal[1] > 0, 1 - x, x), z),
        (where(normal[2] > 0, 1 - y, y), x),
    ]


def _box_weights(normal: Triple, blend: float) -> Triple:
    """One side alone where the normal clearly favours it, two along an edge, three at a corner."""
    sizes = each(np.abs, normal)
    shares, limit = each(divide, sizes, sum(sizes)), (1 + blend) / 2
    weights = tuple(divide((2 - limit) * share + limit - 1, blend) for share in shares)
    if not blend:
        weights = (1.0, 0.0, 0.0)
    for left_out, a, b in ((1, 0, 2), (0, 1, 2), (2, 0, 1)) if blend else ():
        pair = shares[a] + shares[b]
        first = clamp((divide(shares[a], pair) - (1 - limit)) / blend)
        along_edge = tuple({a: first, b: 1 - first}.get(axis, 0.0) for axis in range(3))
        weights = each(where, shares[left_out] < (1 - limit) * pair, along_edge, weights)
    for axis, share in enumerate(shares):
        leads = share > limit * (share + np.maximum(shares[axis - 1], shares[axis - 2]))
        weights = each(where, leads, tuple(float(axis == other) for other in range(3)), weights)
    return weights
