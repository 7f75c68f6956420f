"""The values on a mesh that nodes read. Where a mesh lacks them, they are what Cycles gives."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from bpy.types import Mesh, Object

from ...core.surface import CornerValues
from ..attributes import read_attribute, read_normals, read_once
from ..depsgraph.private_depsgraph import Evaluation
from ..names import name_of
from ..snapshot.mesh import read
from ..snapshot.prototypes import Prototype
from ..snapshot.snapshot import Snapshot

Found = CornerValues | None


@dataclass(frozen=True)
class MeshValues:
    """One kind of them, in float32 and of one width on every mesh. Equal ones are read once."""

    name: str = ""
    missing: ClassVar[tuple[float, ...]] = (0.0, 0.0, 0.0)

    def of(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[CornerValues]:
        row = np.array([self.missing], np.float32)
        return [
            found or CornerValues(row, np.broadcast_to(np.int32(0), (len(each.mesh.faces), 3)))
            for each, found in zip(prototypes, self._find(snapshot, prototypes), strict=True)
        ]

    def _find(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[Found]:
        by_mesh = read_once(snapshot, prototypes, self, self._read)
        return [by_mesh[each.mesh] for each in prototypes]

    def _read(self, prototype: Prototype, evaluated: Object, mesh: Mesh) -> Found:
        name = self._name_on(mesh)
        is_attribute = name in mesh.attributes  # and no vertex group, which shaders cannot read
        if not (is_attribute and (found := read_attribute(name, prototype, evaluated, mesh))):
            return None
        columns = _as_outputs(found.values)[:, : len(self.missing)]
        return found._replace(values=np.ascontiguousarray(columns, np.float32))

    def _name_on(self, mesh: Mesh) -> str:
        return self.name


class Attribute(MeshValues):
    """The Attribute node's outputs: a vector, Alpha and Factor."""

    missing = (0.0, 0.0, 0.0, 1.0, 0.0)


class Color(MeshValues):
    """RGBA. With no name, the colour attribute that renders use."""

    missing = (0.0, 0.0, 0.0, 0.0)

    def _name_on(self, mesh: Mesh) -> str:
        return self.name or name_of(mesh.attributes, "default_color_name")


class UvMap(MeshValues):
    """With no name, the one that renders use."""

    missing = (0.0, 0.0)

    def _find(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[Found]:
        if self.name:
            return super()._find(snapshot, prototypes)
        return [each.mesh.uvs for each in prototypes]


class Positions(MeshValues):
    def _find(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[Found]:
        return [each.mesh.geometry.vertices for each in prototypes]


class Normals(MeshValues):
    def _read(self, prototype: Prototype, evaluated: Object, mesh: Mesh) -> Found:
        return read_normals(prototype, evaluated, mesh)


class Generated(MeshValues):
    """Where a vertex was before it was deformed, in the texture space's unit cube."""

    def _find(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[Found]:
        # Blender keeps undeformed positions for a render, and for a window that shows materials.
        as_rendered = [
            each._replace(evaluation=each.evaluation | Evaluation.RENDER)
            for each in prototypes
            if each.has_base_mesh and (each.object.modifiers or each.object.data.shape_keys)
        ]
        with suppress(ReferenceError):  # the render has another mesh, so this is a viewport's
            super()._find(snapshot, as_rendered)
        return super()._find(snapshot, prototypes)

    def _read(self, prototype: Prototype, evaluated: Object, mesh: Mesh) -> Found:
        undeformed = read(mesh.vertices, "undeformed_co", np.float32, 3)
        space = mesh.texture_mesh or mesh
        centre, size = np.array([space.texspace_location, space.texspace_size], np.float32)
        values = (undeformed - centre) / np.where(size != 0, 2 * size, np.inf) + 0.5
        return prototype.mesh.geometry.vertices._replace(values=values)


def _as_outputs(values: Any) -> Any:
    """A vector, alpha and a single number, from an attribute of any width."""
    width = values.shape[1]
    vector = values[:, [0, 0, 0]] if width == 1 else np.pad(values, ((0, 0), (0, 1)))[:, :3]
    alpha = values[:, 3] if width == 4 else np.ones(len(values))
    return np.column_stack([vector, alpha, values[:, 0] if width < 3 else vector.mean(axis=1)])
