"""Face and vertex instances, which keep their places on their instancer while its children do."""

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from .instancers import nodes_output, shows_only_itself
from .prototypes import display_of
from .transforms import Chain, matrix_of

# Up to these, dividing by the instancer's matrix costs only the last digits of a float32.
MOST_STRETCH = 4.0
FARTHEST_IN_SIZES = 4.0
MOST_STRETCH_OF_CHILD = 100.0  # Blender divides by its matrix, and a flat one throws that off


def placement_of(instancer: Object, children: list[Object]) -> object:
    """All that places the instances but the instancer's matrix and mesh, or None if more does.

    The objects are evaluated ones, and the result is only ever compared.
    """
    if instancer.type != "MESH" or instancer.particle_systems or nodes_output(instancer):
        return None
    if not _is_stretched_less(instancer, MOST_STRETCH):
        return None
    scale = instancer.use_instance_faces_scale, instancer.instance_faces_scale
    placement: list[object] = [scale, instancer.use_instance_vertices_rotation]
    for child in children:
        is_carried = child.parent_type == "OBJECT"
        is_plain = shows_only_itself(child) and not (child.constraints or child.rigid_body)
        if not (is_carried and is_plain and _is_stretched_less(child, MOST_STRETCH_OF_CHILD)):
            return None
        matrices = [*map(tuple, child.matrix_basis), *map(tuple, child.matrix_parent_inverse)]
        switches = child.track_axis, child.up_axis, child.hide_viewport, child.parent
        placement.append((matrices, switches, display_of(child)))
    return placement


def chain_within(matrix: NDArray[np.float32], listed: NDArray[np.float32]) -> Chain | None:
    """The listed matrices relative to their instancer's. None if rounding would show."""
    origin = matrix[:3, 3]
    if not abs(origin).max() <= FARTHEST_IN_SIZES * abs(listed[:, :3, 3] - origin).max(initial=0):
        return None
    local = np.linalg.inv(matrix.astype(np.float64)) @ listed
    return Chain(len(listed), (local.transpose(1, 2, 0).astype(np.float32, order="C"),))


def _is_stretched_less(evaluated: Object, limit: float) -> bool:
    matrix = matrix_of(evaluated)
    return bool(np.isfinite(matrix).all() and np.linalg.cond(matrix[:3, :3]) < limit)
