"""What else a private depsgraph needs, so that some objects come out as in the whole scene."""

from collections.abc import Collection

import bpy
from bpy.types import ID, Depsgraph, NodeTree, Object

from .view_layer import (
    animates_hiding,
    background_sets,
    enabled_objects,
    instanced_descendants,
    instances_children,
)


def companions_of(
    objects: Collection[Object], depsgraph: Depsgraph, as_rendered: bool
) -> list[Object]:
    """What is part of these objects' surfaces although they do not refer to it."""
    descendants = instanced_descendants() if any(map(instances_children, objects)) else {}
    found = [child for ob in objects for child in descendants.get(ob, ())]
    if as_rendered and (found or any(ob.type == "META" for ob in objects)):
        children = set(found)
        held = [each for each in enabled_objects(depsgraph, render=True) if not each.hide_render]
        for holder in depsgraph.view_layer, *background_sets(depsgraph.scene):
            held += filter(animates_hiding, holder.objects)
        return [each for each in held if each.type == "META" or each in children]
    return found


def effectors_of(objects: Collection[Object], depsgraph: Depsgraph, render: bool) -> set[Object]:
    """Force fields bend hair without being simulated."""
    if not any(each.particle_systems for each in objects):
        return set()
    return {ob for ob in enabled_objects(depsgraph, render) if ob.field and ob.field.type != "NONE"}


def unmodified_sources(
    objects: Collection[Object], children: Collection[Object], depsgraph: Depsgraph
) -> set[Object]:
    """A render, unlike a bake, skips the modifiers of a hidden particle or instanced child."""
    systems = (system.settings for each in objects for system in each.particle_systems)
    shown = {each.instance_object for each in systems if each.render_type == "OBJECT"}
    sources = {
        each for each in shown.union(children) if each and each.type == "MESH" and each.modifiers
    }
    if not sources:
        return sources
    enabled, in_layer = set(enabled_objects(depsgraph, True)), set(depsgraph.view_layer.objects)

    def is_skipped(source: Object) -> bool:
        if source.hide_render or source in in_layer:
            return bool(source.hide_render or source not in enabled)
        # Outside the view layer, that depends on whether it was ever inside, as in viewports.
        evaluated = source.evaluated_get(depsgraph)
        return bool(evaluated.data == source.data.evaluated_get(depsgraph))

    def may_read(source: Object, user: ID) -> bool:
        if isinstance(user, Object):
            is_rendered = user in enabled and not user.hide_render
            return bool(is_rendered and user.modifiers and user.parent != source)
        if isinstance(user, bpy.types.Collection):
            return source in enabled and user in instanced
        return isinstance(user, NodeTree)

    # Whatever else needs its geometry has it evaluated after all.
    if not (skipped := set(filter(is_skipped, sources))):
        return skipped
    users = bpy.data.user_map(subset=skipped)
    instanced = {each.instance_collection for each in bpy.data.objects}
    return {each for each in skipped if not any(may_read(each, user) for user in users[each])}
