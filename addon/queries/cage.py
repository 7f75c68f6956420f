"""Edit Mode's cage, which is what Blender selects on, in place of the modifiers' result."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

from bpy.types import Depsgraph, Mesh, Object

from ..scene.polygons import current_mesh
from ..scene.snapshot.mesh import MeshCopy
from ..scene.snapshot.prototypes import Prototype
from ..scene.snapshot.snapshot import Result, Snapshot
from ..scene.visibility.filtered_scene import FilteredScene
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
            _CAGED[shown] = FilteredScene(CageSnapshot(shown.snapshot), rule, None)
        return _CAGED[shown]


class CageSnapshot(Snapshot):
    """Its hits must be read before the scene changes."""

    def __init__(self, shown: Snapshot) -> None:
        vars(self).update(vars(shown))
        self.prototypes = list(map(_as_cage, shown.prototypes))
        self._cages = {each.mesh for each in self.prototypes}
        self._cages.difference_update(each.mesh for each in shown.prototypes)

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


def _as_cage(prototype: Prototype) -> Prototype:
    edited = prototype.object
    if prototype.instancer is not None or edited.mode != "EDIT" or not cage_is_edit_mesh(edited):
        return prototype
    with current_mesh(edited) as mesh:
        if not mesh.polygons:
            return prototype
        return prototype._replace(mesh=MeshCopy(mesh, None), has_base_mesh=True, renumbered=False)
