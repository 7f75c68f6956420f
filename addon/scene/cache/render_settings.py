"""Where a render can differ from the viewports."""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
from bpy.types import Depsgraph, Object

from ..snapshot.prototypes import NO_SURFACE


def renders_as_shown(depsgraph: Depsgraph) -> bool:
    """True only for a scene so plain that the viewports' geometry must be the render's."""
    scene, layer = depsgraph.scene, depsgraph.view_layer
    return (
        not bpy.data.actions  # a render ignores unkeyed values
        and scene.rigidbody_world is None
        and scene.background_set is None
        and not any(each.hide_render for each in scene.collection.children_recursive)
        and are_plain(bpy.data.objects)
        and all(
            each.type != "MESH" or each.visible_get(view_layer=layer) != each.hide_render
            for each in layer.objects
        )
    )


def are_plain(objects: Iterable[Object]) -> bool:
    return not any(
        (each.type != "MESH" and each.type not in NO_SURFACE)
        or each.modifiers
        or each.animation_data
        or each.is_instancer
        for each in objects
    )


class UnannouncedSettings:
    """Render-only settings that change without any handler firing."""

    def __init__(self) -> None:
        self._settings = [(owner, name, getattr(owner, name)) for owner, name in _unannounced()]

    def changed(self) -> bool:
        """Call only while nothing else has changed, which vouches for the references."""
        return any(getattr(owner, name) != value for owner, name, value in self._settings)


def _unannounced() -> Iterator[tuple[Any, str]]:
    for each in bpy.data.objects:
        for modifier in each.modifiers:
            if modifier.type in ("SUBSURF", "MULTIRES"):
                yield modifier, "render_levels"
            elif modifier.type == "OCEAN":
                yield modifier, "resolution"
    for curve in bpy.data.curves:
        yield curve, "render_resolution_u"
        yield curve, "render_resolution_v"
    for particles in bpy.data.particles:
        yield particles, "rendered_child_count"
