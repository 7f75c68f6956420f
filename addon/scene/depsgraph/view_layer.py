"""Which of a view layer's objects Blender evaluates and lists."""

from collections.abc import Iterator

from bpy.types import Depsgraph, LayerCollection, Object, Scene

NO_SURFACE = {"CAMERA", "LIGHT", "LIGHT_PROBE", "EMPTY", "SPEAKER", "ARMATURE", "LATTICE"}


def can_show_surfaces(ob: Object) -> bool:
    return bool(ob.type not in NO_SURFACE or ob.is_instancer or ob.modifiers)


def viewport_objects(depsgraph: Depsgraph) -> list[Object]:
    """The depsgraph lists all that viewports show, but for those that show only their instances."""
    layer = depsgraph.view_layer
    shown = [each.original for each in depsgraph.objects]
    shown += [
        ob
        for ob in layer.objects
        if not ob.show_instancer_for_viewport and ob.visible_get(view_layer=layer)
    ]
    for scene in _background_sets(depsgraph.scene):
        shown += [
            o for o in scene.objects if not (o.show_instancer_for_viewport or o.hide_viewport)
        ]
    return list(dict.fromkeys(shown))


def enabled_objects(depsgraph: Depsgraph, render: bool) -> list[Object]:
    """Those in collections that are enabled in renders, or else in viewports."""
    layers = [depsgraph.view_layer]
    for scene in _background_sets(depsgraph.scene):
        layers.append(next((each for each in scene.view_layers if each.use), scene.view_layers[0]))
    switch = "hide_render" if render else "hide_viewport"

    def objects_in(layer_collection: LayerCollection) -> Iterator[Object]:
        if not getattr(layer_collection.collection, switch):
            if not layer_collection.exclude:
                yield from layer_collection.collection.objects
            for child in layer_collection.children:
                yield from objects_in(child)

    return list(dict.fromkeys(ob for layer in layers for ob in objects_in(layer.layer_collection)))


def instances_children(ob: Object) -> bool:
    return ob.instance_type in ("VERTS", "FACES")


def _background_sets(scene: Scene) -> Iterator[Scene]:
    while (scene := scene.background_set) is not None:
        yield scene
