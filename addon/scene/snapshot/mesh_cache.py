"""Copies each evaluated mesh once, however many objects show it."""

from bpy.types import Object

from .mesh import MeshCopy, evaluated_mesh


class MeshCache:
    """For one state of one depsgraph, in which a mesh's address tells it from all others.

    Nothing identifies a mesh from one state to the next, so its arrays are compared.
    """

    def __init__(self) -> None:
        self._by_address: dict[int, MeshCopy | None] = {}

    def read(self, shown: Object, source: Object, predecessor: MeshCopy | None) -> MeshCopy | None:
        """The mesh of `shown`, an instance of `source`; None if it has no faces.

        The `predecessor` lends its BVH, where that still fits.
        """
        data = shown.data
        address = data.as_pointer()
        if address not in self._by_address:
            with evaluated_mesh(source if source.data == data else shown) as mesh:
                copy = MeshCopy(mesh, predecessor) if mesh.polygons else None
            self._by_address[address] = copy
        return self._by_address[address]
