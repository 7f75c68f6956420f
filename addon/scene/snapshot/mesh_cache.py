"""Copies each evaluated mesh once, however many objects and snapshots show it."""

from collections.abc import Hashable

from bpy.types import Object

from .mesh import MeshCopy, evaluated_mesh


class MeshLibrary:
    """Meshes go by `session_uid`, which is new each time that Blender evaluates one."""

    def __init__(self) -> None:
        self._by_uid: dict[int, MeshCopy | None] = {}
        self._uid_by_user: dict[Hashable, int] = {}

    def read(
        self, shown: Object, source: Object, user: Hashable, earlier: "MeshLibrary"
    ) -> MeshCopy | None:
        """The mesh of `shown`, an instance of `source`; None if it has no faces.

        What the same `user` had in the `earlier` library lends its trees, where they still fit.
        """
        data = shown.data
        uid = data.session_uid
        if uid not in self._by_uid:
            if uid in earlier._by_uid:
                self._by_uid[uid] = earlier._by_uid[uid]
            else:
                predecessor = earlier._by_uid.get(earlier._uid_by_user.get(user, 0))
                with evaluated_mesh(source if source.data == data else shown) as mesh:
                    self._by_uid[uid] = MeshCopy(mesh, predecessor) if mesh.polygons else None
        self._uid_by_user.setdefault(user, uid)
        return self._by_uid[uid]

    def without(self, users: list[Hashable]) -> "MeshLibrary":
        """A copy that has forgotten the meshes of these users."""
        library = MeshLibrary()
        library._by_uid, library._uid_by_user = self._by_uid.copy(), self._uid_by_user.copy()
        for user in users:
            library._by_uid.pop(library._uid_by_user.pop(user, 0), None)
        return library
