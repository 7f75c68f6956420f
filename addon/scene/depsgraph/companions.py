"""What else a private depsgraph needs, so that some objects come out as in the whole scene."""

from collections.abc import Collection

from bpy.types import Depsgraph, Object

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
