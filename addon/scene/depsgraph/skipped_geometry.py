"""Which instanced objects a render shows without their modifiers.

A render, unlike a bake, evaluates a hidden object's geometry only if something rendered needs it.
Particles and instanced children do not count as needing it.
"""

from collections.abc import Collection

import bpy
from bpy.types import ID, Depsgraph, Modifier, NodeTree, Object, ParticleSettings

from .view_layer import enabled_objects

_USE_ONLY_TRANSFORMS = {
    "CAST", "HOOK", "MIRROR", "SCREW", "SIMPLE_DEFORM", "UV_PROJECT", "UV_WARP", "WARP", "WAVE",
}  # fmt: skip


def unmodified_sources(
    objects: Collection[Object], children: Collection[Object], depsgraph: Depsgraph
) -> set[Object]:
    """Among these objects' particles, and these instanced children."""
    systems = (system.settings for each in objects for system in each.particle_systems)
    shown = {each.instance_object for each in systems if each.render_type == "OBJECT"}
    meshes = (each for each in shown.union(children) if each and each.type == "MESH")
    # Without modifiers, only a particle still gets its shape keys.
    sources = {ob for ob in meshes if ob.modifiers or (ob.data.shape_keys and ob in children)}
    if not sources:
        return sources
    enabled, in_layer = set(enabled_objects(depsgraph, True)), set(depsgraph.view_layer.objects)

    def is_hidden(source: Object) -> bool:
        if source.hide_render or source in in_layer:
            return bool(source.hide_render or source not in enabled)
        # Outside the view layer, it stays as when it was last inside, which viewports hint at.
        if (holders := source.users_collection) and all(each.hide_render for each in holders):
            return True
        evaluated = source.evaluated_get(depsgraph)
        return bool(evaluated.data == source.data.evaluated_get(depsgraph))

    def is_needed(source: Object) -> bool:
        readers: set[ID] = {source}
        pending = [source]
        for used in pending:  # which grows
            if used in enabled and not used.hide_render:
                return True
            pending += (new := {u for u in users[used] - readers if _reads_geometry(u, used)})
            readers |= new
        return False

    hidden = set(filter(is_hidden, sources))
    users = bpy.data.user_map() if hidden else {}
    return {each for each in hidden if not is_needed(each)}


def _reads_geometry(user: ID, used: ID) -> bool:
    if isinstance(user, ParticleSettings):
        return bool(user.render_type == "COLLECTION" and _instances(user, used))
    if not isinstance(user, Object):
        return isinstance(user, bpy.types.Collection | NodeTree)
    return bool(
        (user.instance_type == "COLLECTION" and _instances(user, used))
        or (user.parent == used and user.parent_type.startswith("VERTEX"))
        or any(
            each.type == "SHRINKWRAP" or getattr(each, "subtarget", None)
            for each in user.constraints
            if getattr(each, "target", None) == used
        )
        or any(_modifier_reads(each, used) for each in user.modifiers if each.show_render)
    )


def _instances(user: Object | ParticleSettings, used: ID) -> bool:
    return bool(user.instance_collection == used and not used.hide_render)


def _modifier_reads(modifier: Modifier, used: ID) -> bool:
    if modifier.type == "PARTICLE_SYSTEM":
        return bool(modifier.particle_system.settings == used)
    if modifier.type == "NODES":  # whose inputs can hold it
        return bool(modifier.id_data.parent != used)
    pointers = (each.identifier for each in modifier.bl_rna.properties if each.type == "POINTER")
    return modifier.type not in _USE_ONLY_TRANSFORMS and any(
        getattr(modifier, each) == used for each in pointers
    )
