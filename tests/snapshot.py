"""The state of the user's data, to compare before and after picking."""

from contextlib import contextmanager

import bpy  # isort: skip
import bmesh

BOOKKEEPING = {"rna_type", "execution_time", "is_runtime_data", "tag", "has_data", "original"}
DATA = ["scenes", "objects", "meshes", "collections", "cameras", "images", "node_groups"]
DATA += ["actions", "materials", "worlds", "libraries", "shape_keys", "curves"]


def snapshot():
    context = bpy.context
    context.view_layer.update()
    state = {name: getattr(bpy.data, name).keys() for name in DATA}
    state["context"] = context.scene.name, context.view_layer.name, context.mode
    state["windows"] = len(context.window_manager.windows)
    for name in DATA:
        for block in getattr(bpy.data, name):
            state |= _properties(block)
            state[repr(block), "custom"] = sorted(block.keys())
    for scene in bpy.data.scenes:
        state |= _properties(scene.render) | _properties(scene.rigidbody_world)
        state |= _properties(getattr(scene.rigidbody_world, "point_cache", None))
        for layer in scene.view_layers:
            state |= _properties(layer)
            state[repr(layer), "active"] = repr(layer.objects.active)
    for each in context.view_layer.objects:
        state[each.name, "state"] = each.select_get(), each.hide_get(), each.modifiers.keys()
        for part in *each.modifiers, *(each.pose.bones if each.pose else ()):
            state |= _properties(part) | _properties(getattr(part, "point_cache", None))
        if each.type == "MESH":
            evaluated = each.evaluated_get(context.evaluated_depsgraph_get())
            state[each.name, "evaluated"] = sorted(evaluated.data.attributes.keys())
            state[each.name, "mesh"] = _mesh_state(each.data)
    return state


def changes(before):
    after = snapshot()
    return [
        f"{key}: {before.get(key)} -> {after.get(key)}"
        for key in before | after
        if before.get(key) != after.get(key)
    ]


@contextmanager
def record_handlers(names=None):
    """Gives the list of the handlers that have fired."""
    lists = {name: getattr(bpy.app.handlers, name) for name in names or dir(bpy.app.handlers)}
    lists = {name: each for name, each in lists.items() if isinstance(each, list)}
    fired = []
    recorders = {name: lambda *_, name=name: fired.append(name) for name in lists}
    for name, recorder in recorders.items():
        lists[name].append(recorder)
    try:
        yield fired
    finally:
        for name, recorder in recorders.items():
            lists[name].remove(recorder)


def _properties(owner):
    state = {}
    for each in owner.bl_rna.properties if owner else ():
        is_current = not getattr(each, "is_deprecated", False)
        if is_current and each.type != "COLLECTION" and each.identifier not in BOOKKEEPING:
            value = getattr(owner, each.identifier)
            is_array = type(value).__name__ == "bpy_prop_array"
            state[repr(owner), each.identifier] = repr(value[:] if is_array else value)
    return state


def _mesh_state(mesh):
    if mesh.is_editmode:
        editing = bmesh.from_edit_mesh(mesh)
        faces = [(face.select, face.hide, face.calc_center_median()[:]) for face in editing.faces]
        return editing.faces.layers.int.keys(), faces
    points = [vertex.co[:] for vertex in mesh.vertices]
    return mesh.attributes.keys(), mesh.attributes.active_index, points
