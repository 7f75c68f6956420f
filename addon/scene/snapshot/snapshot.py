"""Every surface and camera of a depsgraph, copied so that it outlives the depsgraph."""

from copy import copy
from typing import Any

import numpy as np
from bpy.types import Depsgraph, DepsgraphObjectInstance, Object

from ..cache.change_tracker import MOST_EDITED_OBJECTS, Edits
from ..cameras.camera import CameraCopy, read_camera
from ..depsgraph.proxies import StandIns
from .mesh import MeshCopy
from .mesh_cache import MeshCache
from .prototypes import NO_SURFACE, Prototype, PrototypeReader

ID_LEVELS = 8
UNUSED_LEVEL = 2**31 - 1  # what fills the rest of a persistent id


class Snapshot:
    """`prototype_index`, `matrices` and `instance_ids` have a row for each instance with faces."""

    def __init__(
        self,
        depsgraph: Depsgraph,
        previous: "Snapshot | None",
        stand_ins: StandIns | None = None,
    ) -> None:
        self.prototypes: list[Prototype] = []
        self.cameras: dict[Object, CameraCopy] = {}
        self.objects: set[Object] = set()  # all that the depsgraph showed, with or without faces
        self.visibility = object()  # replaced whenever any object's visibility may have changed
        self.edited_parts: set[int] = set()  # since `visibility` was replaced
        self._stand_ins = stand_ins or StandIns()
        self._meshes = MeshCache()
        self._reader = PrototypeReader(depsgraph)
        self._instancing: set[Object] = set()  # objects that make instances or are instanced
        self._own_rows: dict[Object, int] = {}
        earlier = previous.prototypes if previous else ()
        self._earlier = {(each.object, each.instancer): each.mesh for each in earlier}
        self._walk(depsgraph)
        del self._earlier, self._meshes

    def after(self, edits: Edits, depsgraph: Depsgraph) -> "Snapshot | None":
        """This snapshot with the edits applied, or None if the scene must be read again."""
        if not all(self._can_follow(each, each in edits.reshaped) for each in edits.objects):
            return None
        if edits.scene and _shown_objects(depsgraph) != self._shown_objects:
            return None
        edited = copy(self)
        edited.prototypes, edited.cameras = self.prototypes.copy(), self.cameras.copy()
        edited.matrices, edited.edited_parts = self.matrices.copy(), self.edited_parts.copy()
        edited._reader = PrototypeReader(depsgraph)
        meshes = MeshCache()
        if edits.scene or len(self.edited_parts) > MOST_EDITED_OBJECTS:
            edited.visibility, edited.edited_parts = object(), set()
            edited._add_scene_camera(depsgraph)
        for original in edits.objects:
            evaluated = original.evaluated_get(depsgraph)
            if original in self.cameras:
                edited.cameras[original] = read_camera(evaluated, original.name)
            elif (row := self._own_rows.get(original)) is not None:
                index = self.prototype_index[row]
                mesh: MeshCopy | None = self.prototypes[index].mesh
                if original in edits.reshaped:
                    mesh = meshes.read(evaluated, evaluated, mesh)
                if mesh is None:
                    return None
                edited.prototypes[index] = edited._reader.read(
                    mesh, evaluated, evaluated, None, original, None
                )
                edited.edited_parts.add(index)
                edited.matrices[row] = evaluated.matrix_world
        return edited

    def _can_follow(self, original: Object, reshaped: bool) -> bool:
        """Whether an edit to this object leaves the list of instances as it is."""
        if original in self._instancing or original.is_instancer or original.mode == "SCULPT":
            return False
        if not reshaped or original.type in NO_SURFACE:
            return True
        return original in self._own_rows and all(m.type != "NODES" for m in original.modifiers)

    def _walk(self, depsgraph: Depsgraph) -> None:
        known: dict[Any, int] = {}
        part_of_each: list[int] = []
        instances = depsgraph.object_instances
        for instance in instances:
            shown = instance.object
            if not instance.is_instance:
                part_of_each.append(self._add(instance))
                continue
            key = shown.data, instance.instance_object, instance.parent
            index = known.get(key)
            if index is None:
                index = known[key] = self._add(instance)
            part_of_each.append(index)

        # Blender lists the instances anew for each of these, and is still far quicker than a loop.
        count = len(part_of_each)
        matrices = np.empty((count, 4, 4), np.float32)
        instances.foreach_get("matrix_world", matrices.ravel())
        ids = np.full((count, ID_LEVELS), -1, np.int32)
        if known:
            instances.foreach_get("persistent_id", ids.ravel())

        prototype_index = np.array(part_of_each, np.int32)
        rows = np.flatnonzero(prototype_index >= 0)
        self.prototype_index = prototype_index[rows]
        self.matrices = np.ascontiguousarray(matrices[rows].transpose(0, 2, 1))
        self.instance_ids = ids[rows]
        instanced = np.array(
            [prototype.instancer is not None for prototype in self.prototypes], bool
        )
        self.instance_ids[~instanced[self.prototype_index]] = -1
        for row in np.flatnonzero(~instanced[self.prototype_index]).tolist():
            self._own_rows[self.prototypes[self.prototype_index[row]].object] = row
        self._shown_objects = _shown_objects(depsgraph)
        self._add_scene_camera(depsgraph)

    def _add(self, instance: DepsgraphObjectInstance) -> int:
        """Note what this instance is of. Returns the index of its new prototype, or -1."""
        shown = source = instance.object
        parent = instancer = None
        levels = 0
        if instance.is_instance:
            source, parent = instance.instance_object, instance.parent
            instancer = self._stand_ins.original_of(parent)
            levels = sum(level != UNUSED_LEVEL for level in instance.persistent_id)
        original = self._stand_ins.original_of(source)
        if (parent or source).original in self._stand_ins.ignored:
            return -1
        if instancer is not None:
            if instancer in self._stand_ins.instancers:
                instancer, levels = self._stand_ins.instancers[instancer], levels - 1
            self._instancing.update((original, instancer))
            # The surface of a curve, text or metaball comes as an instance of the object itself.
            if instancer == original and levels <= (source.type != "MESH"):
                instancer = None
        if instancer is None:
            self.objects.add(original)
            if source.type == "CAMERA":
                self.cameras[original] = read_camera(source, original.name)

        if shown.type != "MESH" or not instance.show_self:
            return -1
        mesh = self._meshes.read(shown, source, self._earlier.get((original, instancer)))
        if mesh is None:
            return -1
        self.prototypes.append(self._reader.read(mesh, shown, source, parent, original, instancer))
        return len(self.prototypes) - 1

    def _add_scene_camera(self, depsgraph: Depsgraph) -> None:
        """It is evaluated even when hidden."""
        camera = depsgraph.scene_eval.camera
        if camera is not None and camera.type == "CAMERA":
            self.cameras[camera.original] = read_camera(camera, camera.name)


def _shown_objects(depsgraph: Depsgraph) -> list[int]:
    return [each.as_pointer() for each in depsgraph.objects]
