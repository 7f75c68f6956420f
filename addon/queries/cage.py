"""Edit Mode's cage, which is what Blender selects on, in place of the modifiers' result."""

from copy import copy
from weakref import WeakKeyDictionary

from bpy.types import Object

from ..scene.cache.references import References
from ..scene.snapshot.mesh import MeshCopy, converted_mesh
from ..scene.snapshot.prototypes import Prototype
from ..scene.visibility.filtered_scene import FilteredScene
from ..scene.visibility.rules import ViewportRule
from .context import QueryContext
from .view_source import ViewportSource

_CAGED: WeakKeyDictionary[FilteredScene, FilteredScene] = WeakKeyDictionary()


def cage_is_edit_mesh(edited: Object) -> bool:
    """Blender hands out no other cage. Where modifiers shape it, their result is the nearest."""
    modifiers = [each for each in edited.modifiers if each.show_viewport and each.show_in_editmode]
    on_cage = [each.type for each in modifiers if each.show_on_cage]
    return not modifiers or (not modifiers[-1].show_on_cage and set(on_cage) <= {"MIRROR"})


class CageSource(ViewportSource):
    def resolve(self, chosen: References | None, needs_view: bool) -> QueryContext:
        context = super().resolve(chosen, needs_view)
        if context.filtered not in _CAGED:
            snapshot = copy(context.filtered.snapshot)
            snapshot.prototypes = list(map(_as_cage, snapshot.prototypes))
            rule = ViewportRule.of(self._locator.find().space, None, selectable=True)
            _CAGED[context.filtered] = FilteredScene(snapshot, rule, None)
        return context._replace(filtered=_CAGED[context.filtered])


def _as_cage(prototype: Prototype) -> Prototype:
    edited = prototype.object
    if prototype.instancer is not None or edited.mode != "EDIT" or not cage_is_edit_mesh(edited):
        return prototype
    with converted_mesh(edited) as mesh:
        if not mesh.polygons:
            return prototype
        return prototype._replace(mesh=MeshCopy(mesh, None), has_base_mesh=True, renumbered=False)
