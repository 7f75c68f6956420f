"""What else a private depsgraph needs, so that some objects come out as in the whole scene."""

from collections.abc import Collection

import bpy
from bpy.types import ID, Depsgraph, NodeTree, Object

from .view_layer import animates_hiding, enabled_objects, instances_children


def companions_of(
    objects: Collection[Object], depsgraph: Depsgraph, as_rendered: bool
) -> list[Object]:
    """What is part of these objects' surfaces although they do not refer to it."""
    found = [child for ob in objects if instances_children(ob) for child in ob.children_recursive]
    if as_rendered and (found or any(ob.type == "META" for ob in objects)):
        children = set(found)
        held = [each for each in enabled_objects(depsgraph, render=True) if not each.hide_render]
        held += filter(animates_hiding, depsgraph.view_layer.objects)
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

    def may_read_geometry(user: ID) -> bool:
        if isinstance(user, Object):
            return bool(user.modifiers and user in enabled and not user.hide_render)
        return isinstance(user, NodeTree)

    # Whatever else needs its geometry has it evaluated after all.
    skipped = set(filter(is_skipped, sources))
    users = bpy.data.user_map(subset=skipped) if skipped else {}
    return {
        each
        for each in skipped
        if not any(map(may_read_geometry, users[each].difference(each.children)))
        and not (each in enabled and any(its.users_dupli_group for its in each.users_collection))
    }
