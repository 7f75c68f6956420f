"""Short-lived objects that make a depsgraph evaluate what the user has hidden."""

from typing import Any

import bpy
from bpy.types import Collection, Object

from .sculpt import show_as_sculpted


class StandIns:
    """An object that is only hidden by its eye is instanced, which keeps its simulations.

    Any other is copied. Making Blender evaluate the object itself would overwrite its animated
    values, if its own settings allowed it at all.
    """

    def __init__(self) -> None:
        self.instancers: dict[Object, Object] = {}  # empty -> the object that it instances
        self.copies: dict[Object, Object] = {}  # copy -> the object that it copies
        self.ignored: set[Object] = set()  # in the depsgraph, but not to be picked

    def reveal(self, original: Object, into: Collection, scratch: list[Any]) -> None:
        disabled = original.hide_viewport or original.hide_render or not _is_evaluated(original)
        if disabled or original.mode == "SCULPT" or original.type == "META":
            stand_in = visible_copy(original, scratch)
            self.copies[stand_in] = original
            if original.mode == "SCULPT":
                show_as_sculpted(stand_in)
                self.ignored.add(original)
        else:
            stand_in = bpy.data.objects.new("Ray Pick", None)
            collection = bpy.data.collections.new("Ray Pick")
            scratch += (stand_in, collection)
            collection.objects.link(original)
            stand_in.instance_type, stand_in.instance_collection = "COLLECTION", collection
            self.instancers[stand_in] = original
        into.objects.link(stand_in)

    def original_of(self, evaluated: Object) -> Object:
        original = evaluated.original
        return self.copies.get(original, original) if self.copies else original


def visible_copy(original: Object, scratch: list[Any]) -> Object:
    if original.rigid_body or original.rigid_body_constraint:
        return _lookalike(original, scratch)
    copy = original.copy()
    scratch.append(copy)
    copy.name = f"Ray Pick {copy.session_uid}"  # a metaball would join its namesakes
    copy.hide_viewport = copy.hide_render = False
    if copy.animation_data:
        for path in ("hide_viewport", "hide_render"):  # a driver overrules keyframes
            copy.driver_remove(path)
            copy.driver_add(path).driver.expression = "0"
    return copy


def _lookalike(original: Object, scratch: list[Any]) -> Object:
    """A true copy of a rigid body would join the simulation and outdate its cache."""
    twin = bpy.data.objects.new(original.name, original.data)
    scratch.append(twin)
    twin.matrix_world = original.matrix_world
    with bpy.context.temp_override(object=original, selected_objects=[original, twin]):
        for modifier in original.modifiers:
            if modifier.type != "COLLISION":
                bpy.ops.object.modifier_copy_to_selected(modifier=modifier.name)
    return twin


def _is_evaluated(original: Object) -> bool:
    return bool(original.evaluated_get(bpy.context.view_layer.depsgraph).is_evaluated)
