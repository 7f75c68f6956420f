"""Rules for which prototypes a picker sees, and how. Equal rules share their cached work."""

from collections.abc import Callable
from enum import IntFlag, auto
from operator import attrgetter
from typing import NamedTuple

import bpy
from bpy.types import Object, SpaceView3D

from ..snapshot.prototypes import Prototype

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


class DisplayFlags(IntFlag):
    LEFT_OUT = 0
    SHOWN = auto()
    IN_FRONT = auto()
    CULLS_ALL = auto()
    CULLS_BY_MATERIAL = auto()
    HIDES_FACES = auto()


Classifier = Callable[[Prototype], DisplayFlags]


class SceneRule(NamedTuple):
    """What a render shows, or with `render` false, what viewports do by default."""

    render: bool
    objects: frozenset[Object] | None

    def classifier(self) -> Classifier:
        layer, background = bpy.context.view_layer, _background_set_objects()
        flags = DisplayFlags.SHOWN if self.render else DisplayFlags.SHOWN | DisplayFlags.HIDES_FACES

        def is_shown(prototype: Prototype) -> bool:
            ob = prototype.view_layer_object
            if self.objects is not None:
                return ob in self.objects
            if not self.render:
                return prototype.solid and (ob.visible_get(view_layer=layer) or ob in background)
            indirect = ob.indirect_only_get(view_layer=layer)
            return prototype.seen_by_camera and (not indirect or ob.holdout_get(view_layer=layer))

        return lambda prototype: flags if is_shown(prototype) else DisplayFlags.LEFT_OUT


class ViewportRule(NamedTuple):
    """What one 3D viewport draws. It holds each setting that can change without a handler."""

    space: SpaceView3D
    objects: frozenset[Object] | None
    shown_types: tuple[bool, ...]
    local_view: bool
    local_collections: bool
    culling: DisplayFlags
    select_mode: str | None  # the context's mode, if only what can be selected counts
    selectable_types: tuple[bool, ...]

    @classmethod
    def of(
        cls, space: SpaceView3D, objects: frozenset[Object] | None, selectable: bool
    ) -> "ViewportRule":
        local = space.local_view is not None, space.use_local_collections
        selecting = (bpy.context.mode, _selectable_types(space)) if selectable else (None, ())
        return cls(space, objects, _shown_types(space), *local, _culling(space), *selecting)

    def classifier(self) -> Classifier:
        selectable = self._selectable()
        background = set() if self.local_view else _background_set_objects()
        flags = DisplayFlags.SHOWN | DisplayFlags.HIDES_FACES | self.culling

        def classify(prototype: Prototype) -> DisplayFlags:
            ob = prototype.view_layer_object
            if self.objects is None:
                shown = prototype.solid and self._draws(prototype, background)
            else:
                shown = ob in self.objects
            if not shown or (selectable is not None and ob not in selectable):
                return DisplayFlags.LEFT_OUT
            return flags | DisplayFlags.IN_FRONT if prototype.in_front else flags

        return classify

    def _draws(self, prototype: Prototype, background: set[Object]) -> bool:
        ob, space = prototype.view_layer_object, self.space
        # Instances are meshes to the type filter, whatever the type of their instancer.
        if prototype.instancer is not None and not space.show_object_viewport_mesh:
            return False
        if ob.visible_get(viewport=space):
            return True
        if getattr(space, f"show_object_viewport_{_filter_name(ob)}", True):
            return ob in background
        instanced = prototype.instancer is not None
        return instanced and ob.visible_get() and (not self.local_view or ob.local_view_get(space))

    def _selectable(self) -> set[Object] | None:
        if self.select_mode is None:
            return None
        if self.select_mode == "EDIT_MESH":
            return set(bpy.context.objects_in_mode)
        return {
            each
            for each in bpy.context.selectable_objects
            if getattr(self.space, f"show_object_select_{_filter_name(each)}", True)
        }


Rule = SceneRule | ViewportRule


def _background_set_objects() -> set[Object]:
    """The objects of background scenes, which are drawn although no view layer of ours has them."""
    scene = bpy.context.scene
    objects: set[Object] = set()
    while (scene := scene.background_set) is not None:
        objects.update(scene.objects)
    return objects.difference(bpy.context.view_layer.objects) if objects else objects


def _filter_name(ob: Object) -> str:
    return _FILTER_NAMES.get(ob.type) or ob.type.lower()


def _culling(space: SpaceView3D) -> DisplayFlags:
    kind = space.shading.type
    if kind == "SOLID" and space.shading.show_backface_culling:
        return DisplayFlags.CULLS_ALL
    eevee = kind == "MATERIAL" or (kind == "RENDERED" and "EEVEE" in bpy.context.engine)
    return DisplayFlags.CULLS_BY_MATERIAL if eevee else DisplayFlags.SHOWN
