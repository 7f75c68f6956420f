"""The values on a mesh that nodes read. Where a mesh lacks them, they are what Cycles gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...core.surface import CornerValues
from ..snapshot.prototypes import Prototype
from ..snapshot.snapshot import Snapshot


@dataclass(frozen=True)
class MeshValues:
    """One kind of them, of one width on every mesh. Equal ones are read once."""

    name: str = ""
    missing: ClassVar[tuple[float, ...]] = (0.0, 0.0, 0.0)

    def read(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[CornerValues]:
        found, row = self._read(snapshot, prototypes), np.array([self.missing], np.float32)
        return [
            values or CornerValues(row, np.broadcast_to(np.int32(0), (len(each.mesh.faces), 3)))
            for each, values in zip(prototypes, found, strict=True)
        ]

    def _read(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[Any]:
        return [None] * len(prototypes)


class Positions(MeshValues):
    def _read(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[Any]:
        return [each.mesh.geometry.vertices for each in prototypes]


class Normals(MeshValues):
    """At the corners."""


class Generated(MeshValues):
    """Where a vertex was before it was deformed, in the texture space's unit cube."""


class UvMap(MeshValues):
    """With no name, the one that renders use."""

    missing = (0.0, 0.0)

    def _read(self, snapshot: Snapshot, prototypes: Sequence[Prototype]) -> list[Any]:
        if self.name:
            return [None] * len(prototypes)
        return [each.mesh.uvs for each in prototypes]


class Color(MeshValues):
    """RGBA. With no name, the colour attribute that renders use."""

    missing = (0.0, 0.0, 0.0, 0.0)


class Attribute(MeshValues):
    """The Attribute node's outputs: a vector, Alpha and Factor."""

    missing = (0.0, 0.0, 0.0, 1.0, 0.0)
