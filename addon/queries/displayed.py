"""Where objects show the elements of their meshes, in world space. Each is read once."""

from collections.abc import Set
from weakref import WeakKeyDictionary

import bpy
import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

from ..scene.cache.scene_cache import SCENE_CACHE
from ..scene.polygons import ELEMENT_DOMAINS, current_mesh
from ..scene.snapshot.mesh import evaluated_mesh
from ..scene.snapshot.prototypes import Prototype
from ..scene.snapshot.snapshot import Snapshot
from ..scene.visibility.filtered_scene import FilteredScene
from .elements import Elements

Known = dict[tuple[Object, str], Elements]
_DISPLAYED: WeakKeyDictionary[FilteredScene, Known] = WeakKeyDictionary()
_CAGES: WeakKeyDictionary[FilteredScene, tuple[int, Known]] = WeakKeyDictionary()


def cage_elements(filtered: FilteredScene, edited: Object, element: str) -> Elements:
    """Those of the mesh being edited, loose ones too."""
    # A filtered scene outlasts edits to a mesh without faces.
    generation, known = _CAGES.get(filtered, (None, {}))
    if generation != SCENE_CACHE.generation:
        _, known = _CAGES[filtered] = SCENE_CACHE.generation, {}
    if (edited, element) not in known:
        # Where nothing changes the edit mesh, Blender converts it far sooner than it copies it.
        is_plain = not (edited.modifiers or edited.data.shape_keys or edited.parent)
        shown = edited.evaluated_get(bpy.context.view_layer.depsgraph)
        with evaluated_mesh(shown) if is_plain else current_mesh(edited) as mesh:
            known[edited, element] = Elements.of(mesh, element).placed(_matrix_of(edited))
    return known[edited, element]


def displayed_elements(
    filtered: FilteredScene, objects: Set[Object], element: str
) -> dict[Object, Elements]:
    """Through modifiers, of those objects whose surface comes from their mesh."""
    known = _DISPLAYED.setdefault(filtered, {})
    if unread := {each for each in objects if (each, element) not in known}:
        for prototype in own_prototypes(filtered, unread):
            local = local_elements(filtered.snapshot, prototype, element)
            known[prototype.object, element] = local.placed(_matrix_of(prototype.object))
    return {each: known[each, element] for each in objects if (each, element) in known}


def own_prototypes(filtered: FilteredScene, objects: Set[Object]) -> list[Prototype]:
    """What the objects show of their own meshes, leaving out instances."""
    return [each for each in filtered.prototypes if each.object in objects and each.is_own_mesh]


def is_mapped(prototype: Prototype, element: str) -> bool:
    """Whether `local_elements` need not run the modifiers again."""
    return not prototype.needs_map("FACE" if element == "FACE" else "EDGE")


def local_elements(snapshot: Snapshot, prototype: Prototype, element: str) -> Elements:
    if element == "FACE":
        snapshot.map_base_faces([prototype])
        base = np.full(prototype.mesh.sizes["FACE"], -1, np.int32)
        base[prototype.mesh.faces] = prototype.base_faces
    else:
        snapshot.map_base_indices([prototype], ELEMENT_DOMAINS)
        base = prototype.base_indices("POINT" if element == "VERT" else "EDGE")
    [local] = snapshot.read_meshes([prototype], lambda _, __, m: Elements.of(m, element, base))
    return local


def _matrix_of(target: Object) -> NDArray[np.float64]:
    return np.array(target.evaluated_get(bpy.context.view_layer.depsgraph).matrix_world, np.float64)
