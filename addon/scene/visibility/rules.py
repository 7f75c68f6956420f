"""Rules for which prototypes a picker sees, and how. Equal rules share their cached work."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import bpy
from bpy.types import Object, SpaceView3D

from ..snapshot.prototypes import Prototype

# A rule gives each prototype a sum of these, or 0 to leave it out.
SHOWN, IN_FRONT, HIDES_FACES, CULLS_ALL, CULLS_BY_MATERIAL = 1, 2, 4, 8, 16

_FILTER_NAMES = {
    "MESH": "mesh",
    "CURVE": "curve",
    "SURFACE": "surf",
    "META": "meta",
    "FONT": "font",
    "CURVES": "curves",
    "POINTCLOUD": "pointcloud",
    "VOLUME": "volume",
}
_shown_types = attrgetter(*(f"show_object_viewport_{name}" for name in _FILTER_NAMES.values()))
_selectable_types = attrgetter(
    *(f"show_object_select_{name}" for name in (*_FILTER_NAMES.values(), "empty"))
)


class SceneRule(NamedTuple):
    """What a render shows, or with `render` false, what viewports do by default."""

    render: bool
    objects: frozenset[Object] | None

    def judge(self) -> Callable[[Prototype], int]:
        layer, backdrop = bpy.context.view_layer, _backdrop()

        def is_shown(prototype: Prototype) -> bool:
            holder = prototype.view_layer_object
            if self.objects is not None:
                return holder in self.objects
            if not self.render:
                return prototype.solid and (
                    holder.visible_get(view_layer=layer) or holder in backdrop
                )
            indirect = holder.indirect_only_get(view_layer=layer)
            return prototype.seen_by_camera and (
                not indirect or holder.holdout_get(view_layer=layer)
            )

        hides = 0 if self.render else HIDES_FACES
        return lambda prototype: SHOWN + hides * prototype.hides_faces if is_shown(prototype) else 0


class ViewportRule(NamedTuple):
    """What one 3D viewport draws. It holds each setting that can change without a handler."""

    space: SpaceView3D
    objects: frozenset[Object] | None
    shown_types: tuple[bool, ...]
    local_view: bool
    local_collections: bool
    culling: int
    selecting: tuple[str, tuple[bool, ...]] | None  # the mode, and the type filter for selection

    @classmethod
    def of(
        cls, space: SpaceView3D, objects: frozenset[Object] | None, selectable: bool
    ) -> "ViewportRule":
        local = space.local_view is not None, space.use_local_collections
        selecting = (bpy.context.mode, _selectable_types(space)) if selectable else None
        return cls(space, objects, _shown_types(space), *local, _culling(space), selecting)

    def judge(self) -> Callable[[Prototype], int]:
        selectable = self._selectable()
        backdrop = set() if self.local_view else _backdrop()

        def treatment(prototype: Prototype) -> int:
            if self.objects is None:
                shown = prototype.solid and self._draws(prototype, backdrop)
            else:
                shown = prototype.view_layer_object in self.objects
            if not shown or (
                selectable is not None and prototype.view_layer_object not in selectable
            ):
                return 0
            return (
                SHOWN
                + IN_FRONT * prototype.in_front
                + HIDES_FACES * prototype.hides_faces
                + self.culling
            )

        return treatment

    def _draws(self, prototype: Prototype, backdrop: set[Object]) -> bool:
        holder, space = prototype.view_layer_object, self.space
        # Instances are meshes to the type filter, whatever the type of their instancer.
        if prototype.instancer is not None and not space.show_object_viewport_mesh:
            return False
        if holder.visible_get(viewport=space):
            return True
        if getattr(space, f"show_object_viewport_{_filter_name(holder)}", True):
            return holder in backdrop
        if prototype.instancer is None:
            return False
        return holder.visible_get() and (not self.local_view or holder.local_view_get(space))

    def _selectable(self) -> set[Object] | None:
        if self.selecting is None:
            return None
        if self.selecting[0] == "EDIT_MESH":
            return set(bpy.context.objects_in_mode)
        return {
            each
            for each in bpy.context.selectable_objects
            if getattr(self.space, f"show_object_select_{_filter_name(each)}", True)
        }


Rule = SceneRule | ViewportRule


def _backdrop() -> set[Object]:
    """The objects of background scenes, which are drawn although no view layer of ours has them."""
    scene = bpy.context.scene
    objects: set[Object] = set()
    while (scene := scene.background_set) is not None:
        objects.update(scene.objects)
    return objects.difference(bpy.context.view_layer.objects) if objects else objects


def _filter_name(holder: Object) -> str:
    return _FILTER_NAMES.get(holder.type) or holder.type.lower()


def _culling(space: SpaceView3D) -> int:
    shading = space.shading
    kind = shading.type
    if kind == "SOLID":
        return CULLS_ALL if shading.show_backface_culling else 0
    eevee = kind == "MATERIAL" or (kind == "RENDERED" and "EEVEE" in bpy.context.engine)
    return CULLS_BY_MATERIAL if eevee else 0
