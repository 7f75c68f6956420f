"""The ids that Blender gives to the instances that nodes output."""

from contextlib import suppress
from typing import Any

import numpy as np
from bpy.types import Depsgraph

from ..depsgraph.handlers import unnoticed
from ..depsgraph.preconditions import require_writable_data
from ..depsgraph.scratch import editing, evaluate_alone, scratch_data
from ..depsgraph.scratch_nodes import ScratchNodes
from .instances import ID_LEVELS
from .mesh import Indices, read


def unique_ids(points: Any, depsgraph: Depsgraph) -> Indices | None:
    """For an `instances_pointcloud`. None if only Blender's listing can tell."""
    if (attribute := points.attributes.get("id")) is None:
        return np.arange(len(points.points), dtype=np.int32)
    if attribute.data_type != "INT":
        return None
    ids = read(attribute.data, "value", np.int32)
    if len(repeated := _repeated(ids)):  # as among 100,000 random ids, two usually are
        rows = np.isin(ids, repeated)
        with suppress(RuntimeError):  # while Blender draws
            ids[rows] = _as_blender_replaces(ids[rows], depsgraph)
        if len(_repeated(ids)):
            return None
    return ids


def _repeated(ids: Indices) -> Indices:
    ordered = np.sort(ids)
    return ordered[1:][ordered[1:] == ordered[:-1]]


def _as_blender_replaces(ids: Indices, users: Depsgraph) -> Indices:
    """It draws a repeat's new id from a sequence that the old one seeds, so a few will show it."""
    require_writable_data()
    with unnoticed(users), scratch_data() as scratch:
        with editing(scratch):
            mesh, nodes = scratch.meshes.new("Ray Pick"), ScratchNodes(scratch)
            mesh.vertices.add(len(ids))
            mesh.attributes.new("id", "INT", "POINT").data.foreach_set("value", ids)
            nodes.instance_on_points()
            nodes.run_first_on(instancer := scratch.objects.new("Ray Pick", mesh))
        listed = evaluate_alone(instancer, scratch).object_instances
        is_instance = read(listed, "is_instance", np.bool_)
        return read(listed, "persistent_id", np.int32, ID_LEVELS)[is_instance, 1]
