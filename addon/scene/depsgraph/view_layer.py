"""Which of a view layer's objects Blender evaluates and lists."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import bpy
from bpy.types import Depsgraph, LayerCollection, Object, Scene
from bpy_extras.anim_utils import action_get_channelbag_for_slot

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
    for scene in background_sets(depsgraph.scene):
        shown += [
            o for o in scene.objects if not (o.show_instancer_for_viewport or o.hide_viewport)
        ]
    return list(dict.fromkeys(shown))


def enabled_objects(depsgraph: Depsgraph, render: bool) -> list[Object]:
    """Those in collections that are enabled in renders, or else in viewports."""
    layers = [depsgraph.view_layer]
    for scene in background_sets(depsgraph.scene):
        layers.append(next((each for each in scene.view_layers if each.use), scene.view_layers[0]))
    found = (ob for layer in layers for ob in enabled_in(layer.layer_collection, render))
    return list(dict.fromkeys(found))


def enabled_in(layer: LayerCollection, render: bool) -> Iterator[Object]:
    if not (layer.collection.hide_render if render else layer.collection.hide_viewport):
        if not layer.exclude:
            yield from layer.collection.objects
        for child in layer.children:
            yield from enabled_in(child, render)


def animates_hiding(ob: Object, switches: Sequence[str] = ("hide_render",)) -> bool:
    """Then a depsgraph holds the object, even while it or its collection is disabled."""
    if not (data := ob.animation_data):
        return False
    players = [data, *(strip for track in data.nla_tracks for strip in track.strips)]
    for each in players:  # which grows by what meta strips hold
        players += getattr(each, "strips", ())
    bags = (action_get_channelbag_for_slot(each.action, each.action_slot) for each in players)
    curves = [data.drivers, *(bag.fcurves for bag in bags if bag)]
    return any(each.find(switch) for each in curves for switch in switches)


def instances_children(ob: Object) -> bool:
    return ob.instance_type in ("VERTS", "FACES")


def instanced_descendants() -> dict[Object, list[Object]]:
    """For all vertex and face instancers. `children_recursive` would scan the file for each."""
    found: dict[Object, list[Object]] = defaultdict(list)
    for each in bpy.data.objects:
        ancestor = each
        while (ancestor := ancestor.parent) is not None:
            if instances_children(ancestor):
                found[ancestor].append(each)
    return found


def background_sets(scene: Scene) -> Iterator[Scene]:
    while (scene := scene.background_set) is not None:
        yield scene
