"""Edit Mode's cage, which is what Blender selects on, in place of the modifiers' result."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from bpy.types import Depsgraph, Mesh, Object

from ..scene.polygons import current_mesh
from ..scene.snapshot.mesh import MeshCopy
from ..scene.snapshot.prototypes import Prototype
from ..scene.snapshot.snapshot import Result, Snapshot
from ..scene.steps import finish
from ..scene.visibility.filtered_scene import FilteredScene, filter_scene
from ..scene.visibility.rules import Rule
from .view_source import ViewportSource

_CAGED: WeakKeyDictionary[FilteredScene, FilteredScene] = WeakKeyDictionary()


def cage_is_edit_mesh(edited: Object) -> bool:
    """Blender hands out no other cage. Where modifiers shape it, their result is the nearest."""
    modifiers = [each for each in edited.modifiers if each.show_viewport and each.show_in_editmode]
    on_cage = [each.type for each in modifiers if each.show_on_cage]
    return not modifiers or (not modifiers[-1].show_on_cage and set(on_cage) <= {"MIRROR"})


class CageSource(ViewportSource):
    def _filtered(self, depsgraph: Depsgraph, rule: Rule) -> FilteredScene:
        shown = super()._filtered(depsgraph, rule)
        if shown not in _CAGED:
            _CAGED[shown] = finish(filter_scene(CageSnapshot(shown.snapshot), rule, None))
        return _CAGED[shown]


class CageSnapshot(Snapshot):
    """Its hits must be read before the scene changes."""

    def __init__(self, shown: Snapshot) -> None:
        self._cages: set[MeshCopy] = set()
        caged = {
            edited: copy._replace(prototypes=tuple(map(self._as_cage, copy.prototypes)))
            for edited, copy in shown.copies.items()
            if edited.mode == "EDIT" and cage_is_edit_mesh(edited)
        }
        super().__init__(shown.owners, shown.copies | caged, shown.require_current)

    def read_meshes(
        self, prototypes: Sequence[Prototype], read: Callable[[Prototype, Object, Mesh], Result]
    ) -> list[Result]:
        results = []
        for each in prototypes:
            if each.mesh in self._cages:
                with current_mesh(each.object) as mesh:
                    results.append(read(each, each.object, mesh))
            else:
                results += super().read_meshes([each], read)
        return results

    def _as_cage(self, prototype: Prototype) -> Prototype:
        if prototype.instancer is not None:
            return prototype
        with current_mesh(prototype.object) as mesh:
            if not mesh.polygons:
                return prototype
            self._cages.add(cage := MeshCopy(mesh, None))
        return prototype._replace(mesh=cage, has_base_mesh=True, renumbered=False)
