"""Evaluates some objects in a depsgraph of our own, which writes nothing back to the user's data.

Its scene is an emptied scratch copy of the user's, so it evaluates only those objects and what
they depend on, with the user's settings and simulation caches.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from enum import IntFlag, auto
from typing import TypeVar

import bpy
from bpy.types import BlendData, Depsgraph, Object, Scene

from .companions import companions_of, effectors_of
from .handlers import unnoticed
from .preconditions import require_free_renderer, require_no_driver, require_support
from .proxies import Proxies
from .render_depsgraph import with_render_depsgraph
from .scratch import editing, scratch_copy, scratch_data
from .skipped_geometry import unmodified_sources

Result = TypeVar("Result")

_SHAPING_DATA = (
    *("objects", "meshes", "curves", "shape_keys", "lattices", "armatures", "metaballs"),
    *("cameras", "node_groups", "textures", "particles"),
)


class Evaluation(IntFlag):
    """How an object is evaluated. Any flag takes a private depsgraph."""

    VIEWPORT = 0
    RENDER = auto()
    UNHIDDEN = auto()


def evaluate_privately(
    depsgraph: Depsgraph,
    objects: Collection[Object],
    evaluation: Evaluation,
    read: Callable[[Depsgraph, Proxies], Result],
    make_objects: Callable[[BlendData], list[Object]] = lambda _: [],
) -> Result:
    """`make_objects` gives scratch objects to evaluate as well."""
    require_no_driver()
    render = Evaluation.RENDER in evaluation
    if render:
        require_free_renderer()
    users_scene, users_layer = depsgraph.scene, depsgraph.view_layer
    proxies = Proxies()
    companions = companions_of(objects, depsgraph, evaluation == Evaluation.RENDER)
    unmodified = unmodified_sources(objects, companions, depsgraph) if render else ()
    with unnoticed(depsgraph), scratch_data() as scratch:
        with editing(scratch):
            # Objects first: a rigid body's copy joins the simulation of any scene in `scratch`.
            linked = list(dict.fromkeys([*objects, *companions, *make_objects(scratch)]))
            if Evaluation.UNHIDDEN in evaluation:
                linked = proxies.add(linked, scratch)
            linked += effectors_of(objects, depsgraph, render).difference(linked)
            scene = _emptied_copy(users_scene)
        layer = scene.view_layers[users_scene.view_layers[:].index(users_layer)]
        _keep_rigid_body_cache(scene)

        def use(private: Depsgraph, evaluate: Callable[[], None]) -> Result:
            with (
                _filled(scene, linked, users_scene, scratch),
                bpy.context.temp_override(scene=users_scene, view_layer=users_layer),  # for drivers
            ):
                private.debug_tag_update()
                evaluate()
                evaluated = private.scene_eval.collection.objects
                require_support(len(evaluated) == len(scene.collection.objects))
                with editing(scratch):
                    proxies.unhide(private)
                    for each in unmodified:
                        each.evaluated_get(private).data = each.data.evaluated_get(private)
                return read(private, proxies)

        if render:
            return with_render_depsgraph(scene, layer, scratch, use)
        _set_frame(scene)  # the only way to a depsgraph that is not active
        return use(layer.depsgraph, lambda: _update_as_viewports_would(layer.depsgraph, depsgraph))


def _emptied_copy(users_scene: Scene) -> Scene:
    scene = scratch_copy(users_scene)
    for members in scene.collection.objects, scene.collection.children:
        for each in members[:]:
            members.unlink(each)
    scene.background_set = None
    _set_rigid_bodies(scene, None)
    return scene


@contextmanager
def _filled(
    scene: Scene, objects: Sequence[Object], users_scene: Scene, scratch: BlendData
) -> Iterator[None]:
    """Only for the moment: operators evaluate their scene in a depsgraph that does write back."""
    try:
        with editing(scratch):
            for each in objects:
                scene.collection.objects.link(each)
            _set_rigid_bodies(scene, users_scene)
        yield
    finally:
        with editing(scratch):
            for each in set(objects).intersection(scene.collection.objects):
                scene.collection.objects.unlink(each)
            _set_rigid_bodies(scene, None)


def _set_rigid_bodies(scene: Scene, source: Scene | None) -> None:
    if scene.rigidbody_world is not None:
        scene.rigidbody_world.collection = source and source.rigidbody_world.collection
        scene.rigidbody_world.constraints = None  # the cache holds their effect


def _keep_rigid_body_cache(scene: Scene) -> None:
    if scene.rigidbody_world is None:
        return
    cache = scene.rigidbody_world.point_cache
    with bpy.context.temp_override(point_cache=cache):
        bpy.ops.ptcache.bake_from_cache()  # or unbaked bodies would stay where they start
    # On its second frame, a simulation rebuilds the bodies. The user's own still holds them, and
    # would crash at its next step.
    if scene.frame_current_final == cache.frame_start + 1:
        cache.frame_start -= 1


def _set_frame(scene: Scene) -> None:
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


def _update_as_viewports_would(private: Depsgraph, users: Depsgraph) -> None:
    """Unkeyed values hold, unless the animation of something disabled has to be caught up on."""
    private.update()
    if any(
        each.animation_data
        and each.evaluated_get(private).is_evaluated
        and not each.evaluated_get(users).is_evaluated
        for kind in _SHAPING_DATA
        for each in getattr(bpy.data, kind)
    ):
        _set_frame(private.scene)
