"""Rules for which prototypes a picker sees, and how. Equal rules share their cached work."""

from collections.abc import Callable, Sequence
from enum import IntFlag, auto
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple

import bpy
from bpy.types import LayerCollection, Object, SpaceView3D, View3DShading, ViewLayer

from ..depsgraph.view_layer import background_sets
from ..materials.material import Shading
from ..snapshot.prototypes import Prototype
from .cycles_culling import CyclesCulling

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
_other_rays = attrgetter(
    *(f"visible_{ray}" for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"))
)


class DisplayFlags(IntFlag):
    LEFT_OUT = 0
    SHOWN = auto()
    IN_FRONT = auto()
    CULLS_ALL = auto()
    CULLS_BY_MATERIAL = auto()
    HIDES_FACES = auto()
    HIDES_VOLUMES = auto()
    HIDDEN_FROM_CAMERA = auto()


Classifier = Callable[[Prototype], DisplayFlags]


class SceneRule(NamedTuple):
    """What a render shows, or with `render` false, what viewports do by default."""

    render: bool
    objects: frozenset[Object] | None
    cycles_culling: CyclesCulling | None = None  # its settings change without a handler

    def shading(self) -> Shading:
        return Shading.current(self.render, _engine_is_eevee())

    def classifier(self, prototypes: Sequence[Prototype]) -> Classifier:
        layer, background = bpy.context.view_layer, _background_set_objects()
        kinds = _rendered_kinds(layer)
        has_indirect = _has_indirect_only(layer.layer_collection)

        def is_shown(prototype: Prototype) -> bool:
            ob = prototype.view_layer_object
            if not self.render:
                return prototype.solid and (ob.visible_get(view_layer=layer) or ob in background)
            indirect = has_indirect and ob.indirect_only_get(view_layer=layer)
            direct = not indirect or ob.holdout_get(view_layer=layer)
            return kinds[prototype.mesh.kind] and prototype.seen_by_camera and direct

        shown = DisplayFlags.SHOWN
        if self.render:
            shown |= _render_culling()
            if self.objects is None:
                shown |= DisplayFlags.HIDES_VOLUMES
        else:
            shown |= DisplayFlags.HIDES_FACES
        is_picked = _restricted(is_shown, self.objects, prototypes)
        any_rays = self.render and self.objects is None

        def classify(prototype: Prototype) -> DisplayFlags:
            if is_picked(prototype):
                return shown
            if any_rays and kinds[prototype.mesh.kind] and _meets_other_rays(prototype):
                return shown | DisplayFlags.HIDDEN_FROM_CAMERA
            return DisplayFlags.LEFT_OUT

        return classify


class ViewportRule(NamedTuple):
    """What one 3D viewport draws. It holds each setting that can change without a handler."""

    space: SpaceView3D
    objects: frozenset[Object] | None
    shown_types: tuple[bool, ...]
    local_view: bool
    local_collections: bool
    shading_type: str
    culling: DisplayFlags
    select_mode: str | None  # the context's mode, if only what can be selected counts
    selectable_types: tuple[bool, ...]
    cycles_culling: None = None

    @classmethod
    def of(
        cls, space: SpaceView3D, objects: frozenset[Object] | None, selectable: bool
    ) -> "ViewportRule":
        local = space.local_view is not None, space.use_local_collections
        shading = space.shading.type, _culling(space.shading)
        selecting = (bpy.context.mode, _selectable_types(space)) if selectable else (None, ())
        return cls(space, objects, _shown_types(space), *local, *shading, *selecting)

    def shading(self) -> Shading:
        preview = self.shading_type == "MATERIAL"
        shows_alpha = preview or self.shading_type == "RENDERED"
        return Shading.current(shows_alpha, preview or _engine_is_eevee())

    def classifier(self, prototypes: Sequence[Prototype]) -> Classifier:
        selectable = self._selectable()
        background = set() if self.local_view else _background_set_objects()
        rendered = self.shading_type == "RENDERED"
        kinds = _rendered_kinds(bpy.context.view_layer) if rendered else (True,) * 3
        shown = DisplayFlags.SHOWN | DisplayFlags.HIDES_FACES | self.culling

        def is_shown(prototype: Prototype) -> bool:
            return (
                kinds[prototype.mesh.kind]
                and prototype.solid
                and self._draws(prototype, background)
            )

        is_picked = _restricted(is_shown, self.objects, prototypes)

        def classify(prototype: Prototype) -> DisplayFlags:
            may_select = selectable is None or prototype.view_layer_object in selectable
            if may_select and is_picked(prototype):
                return shown | DisplayFlags.IN_FRONT if prototype.in_front else shown
            return DisplayFlags.LEFT_OUT

        return classify

    def _draws(self, prototype: Prototype, background: set[Object]) -> bool:
        ob, space = prototype.view_layer_object, self.space
        # Instances are meshes to the type filter, whatever the type of their instancer.
        if prototype.instancer is not None and not space.show_object_viewport_mesh:
            return False
        if ob.visible_get(viewport=space):
            return True
        if self._allows("viewport", ob.type):
            return ob in background
        instanced = prototype.instancer is not None
        return instanced and ob.visible_get() and (not self.local_view or ob.local_view_get(space))

    def _selectable(self) -> set[Object] | None:
        if self.select_mode is None:
            return None
        if self.select_mode == "EDIT_MESH":
            return set(bpy.context.objects_in_mode)
        allows = cache(partial(self._allows, "select"))
        return {each for each in bpy.context.selectable_objects if allows(each.type)}

    def _allows(self, action: str, kind: str) -> bool:
        name = _FILTER_NAMES.get(kind) or kind.lower()
        return getattr(self.space, f"show_object_{action}_{name}", True)


Rule = SceneRule | ViewportRule


def _restricted(
    is_shown: Callable[[Prototype], bool],
    objects: frozenset[Object] | None,
    prototypes: Sequence[Prototype],
) -> Callable[[Prototype], bool]:
    """With `objects`: those, hidden or not, and what they instance.

    One that is shown only through instances stands for these, and not for its unseen self.
    """
    if objects is None:
        return is_shown

    def rank(prototype: Prototype) -> tuple[bool, bool]:
        return not is_shown(prototype), prototype.instancer is not None

    instanced = {each.object for each in prototypes if each.instancer not in (None, each.object)}
    best = dict.fromkeys(instanced & objects, (True, True))
    for prototype in prototypes if best else ():
        if prototype.object in best:
            best[prototype.object] = min(best[prototype.object], rank(prototype))

    def is_chosen(prototype: Prototype) -> bool:
        if prototype.object in best and prototype.instancer not in objects:
            return rank(prototype) == best[prototype.object]
        return prototype.view_layer_object in objects

    return is_chosen


def _rendered_kinds(layer: ViewLayer) -> tuple[bool, ...]:
    """Whether the view layer includes faces, points and hair."""
    return layer.use_solid, True, layer.use_strand


def _has_indirect_only(collection: LayerCollection) -> bool:
    return collection.indirect_only or any(map(_has_indirect_only, collection.children))


def _meets_other_rays(prototype: Prototype) -> bool:
    """An instance is hidden from the rays that its instancer is."""
    rays = zip(_other_rays(prototype.object), _other_rays(prototype.view_layer_object), strict=True)
    return any(map(all, rays))


def _background_set_objects() -> set[Object]:
    """The objects of background scenes, which are drawn although no view layer of ours has them."""
    objects = {ob for scene in background_sets(bpy.context.scene) for ob in scene.objects}
    return objects.difference(bpy.context.view_layer.objects) if objects else objects


def _engine_is_eevee() -> bool:
    return "EEVEE" in bpy.context.engine


def _culling(shading: View3DShading) -> DisplayFlags:
    kind = shading.type
    if kind == "SOLID" and shading.show_backface_culling:
        return DisplayFlags.CULLS_ALL
    if kind == "MATERIAL":
        return DisplayFlags.CULLS_BY_MATERIAL
    return _render_culling() if kind == "RENDERED" else DisplayFlags(0)


def _render_culling() -> DisplayFlags:
    """EEVEE culls by each material's switch, Workbench by the scene's, and Cycles never."""
    context = bpy.context
    if (
        context.engine == "BLENDER_WORKBENCH"
        and context.scene.display.shading.show_backface_culling
    ):
        return DisplayFlags.CULLS_ALL
    return DisplayFlags.CULLS_BY_MATERIAL if _engine_is_eevee() else DisplayFlags(0)
