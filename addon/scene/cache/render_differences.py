"""Which objects a render can show otherwise than viewports do. In doubt, an object differs."""

from collections.abc import Iterable, Iterator, Set
from enum import IntEnum
from operator import attrgetter
from typing import Any

import bpy
from bpy.types import (
    ID,
    Camera,
    Collection,
    Curve,
    Depsgraph,
    GeometryNodeTree,
    Mesh,
    Modifier,
    Object,
    RenderSettings,
    Scene,
)

from ..depsgraph.skipped_geometry import unmodified_sources
from ..depsgraph.view_layer import (
    can_show_surfaces,
    enabled_objects,
    instanced_descendants,
    instances_children,
)
from ..modifiers import COPY_OR_DIVIDE, KEEP_FACES
from ..snapshot.points_and_hair import USUAL_SEGMENTS, segments_of_a_span
from .change_tracker import Edits


class Difference(IntEnum):
    NONE = 0
    RESOLUTION = 1  # of its own mesh, and nothing else
    ANY = 2
    UNREPORTED = 3  # and it can change without Blender reporting an edit to it


_NO_RENDER_SETTINGS = (KEEP_FACES | COPY_OR_DIVIDE) - {"PARTICLE_SYSTEM", "SUBSURF", "MULTIRES"} | {
    "BEVEL", "BOOLEAN", "BUILD", "DECIMATE", "MASK", "NODES", "NORMAL_EDIT", "REMESH", "SKIN",
    "WELD", "WIREFRAME",
}  # fmt: skip
_NODES_THAT_DIFFER = {"GeometryNodeIsViewport", "GeometryNodeInputActiveCamera"}
_FOLLOW_TRANSFORMS = {
    "CHILD_OF", "COPY_LOCATION", "COPY_ROTATION", "COPY_TRANSFORMS", "DAMPED_TRACK", "LOCKED_TRACK",
    "TRACK_TO",
}  # fmt: skip
_SIMPLIFY = ("use_simplify", "simplify_subdivision_render", "simplify_child_particles_render")


# Of one datablock alone: its difference, whether it is animated, and its switches.
_State = tuple[Difference, bool, tuple[Any, ...]]
_switches = attrgetter("hide_viewport", "hide_render", "instance_type", "parent")

RenderOnlySettings = dict[tuple[int, str], Any]


class RenderDifferences:
    """Holds until the scene's structure changes, or `holds_after` says otherwise."""

    def __init__(self, depsgraph: Depsgraph) -> None:
        self._simplify = depsgraph.scene.render
        self._users = bpy.data.user_map()
        self._states = {each: self._state(each) for each in self._users}
        self._reported = {each.original for each in depsgraph.ids}
        self._silent = [(of, name, getattr(of, name)) for of, name in _silent_settings(depsgraph)]
        self.settings = _render_only_settings(depsgraph, self._silent)
        self._unreported_inputs = [
            each
            for each in bpy.data.objects
            if each.modifiers
            and each not in self._reported
            and each.evaluated_get(depsgraph).is_evaluated
        ]

        states, enabled = self._states.items(), enabled_objects(depsgraph, render=True)
        instanced = self._link_instancers(enabled)
        self._differences = {each: own for each, (own, _, _) in states if own}
        unreported = [
            each for each, own in self._differences.items() if own == Difference.UNREPORTED
        ]
        reading = [
            user
            for each, own in self._differences.items()
            for user in self._users[each]
            if not isinstance(user, Scene)
            and (own > Difference.RESOLUTION or not _follows_only_transforms(user))
        ]
        for each in [*reading, *self._dependents(reading)]:
            self._differences[each] = Difference.ANY
        # An instancer does not name its children, so a render's copy of them would not be renewed.
        for parent, children in instanced.items():
            if children is None or parent in self._differences:
                unreported.append(parent)
        for each in [*unreported, *self._dependents(unreported)]:
            self._differences[each] = Difference.UNREPORTED
        animated = [each for each, (_, is_animated, _) in states if is_animated]
        self._animated = self._dependents(animated).union(animated)

        # The view layer objects that a render may show, and those to evaluate after any change.
        only_instanced = {each for children in instanced.values() for each in children or ()}
        self.rendered = [
            each
            for each in enabled
            if can_show_surfaces(each)
            and (not each.hide_render or each in self._animated)
            and each not in only_instanced
        ]
        self.is_rendered = set(self.rendered).__contains__
        at_worst = {ob: self.of(ob, None) for ob in self.rendered}
        self.unreported = {ob for ob, own in at_worst.items() if own == Difference.UNREPORTED}
        self.always_alike = {ob for ob, own in at_worst.items() if not own}
        del self._users

    def of(
        self, ob: Object, edited_by_hand: Set[Object] | None, sources: Iterable[Object] = ()
    ) -> Difference:
        """A render ignores unkeyed values, which an edit to `ob` or its `sources` may have left."""
        if ob.hide_viewport or ob not in self._reported:
            return Difference.UNREPORTED
        difference = self._differences.get(ob, Difference.NONE)
        if ob in self._animated and (
            edited_by_hand is None or not edited_by_hand.isdisjoint((ob, *sources))
        ):
            return max(difference, Difference.ANY)
        return difference

    def holds_after(self, edits: Edits | None) -> bool:
        if edits is None or edits.scene:
            return False
        edited = (*edits.objects, *edits.others, *self._unreported_inputs)
        return all(self._state(e) == state for e in edited if (state := self._states.get(e)))

    def settings_changed(self) -> bool:
        """Call only while it holds, which vouches for the references."""
        return any(getattr(of, name) != value for of, name, value in self._silent)

    def _link_instancers(self, in_render: Iterable[Object]) -> dict[Object, list[Object] | None]:
        """Makes each vertex or face instancer a user of its children, which `user_map` does not.

        Gives each one's children, or None unless a render surely has the same.
        """
        instancers = list(filter(instances_children, bpy.data.objects))
        enabled = set(in_render) if instancers else ()
        descendants = instanced_descendants() if instancers else {}
        found: dict[Object, list[Object] | None] = {}
        for parent in instancers:
            children = descendants[parent]
            for child in children:
                self._users[child].add(parent)
            are_alike = parent.type == "MESH" and all(
                each.parent == parent and each.type == "MESH" and each in enabled
                and each.visible_get() and not each.hide_render
                for each in children
            )  # fmt: skip
            found[parent] = children if are_alike else None
        return found

    def _dependents(self, data: Iterable[ID]) -> set[ID]:
        """A scene uses everything, but passes nothing on."""
        found: set[ID] = set()
        pending = list(data)
        while pending:
            for user in self._users.get(pending.pop(), ()):
                if user not in found and not isinstance(user, Scene):
                    found.add(user)
                    pending.append(user)
        return found

    def _state(self, data: ID) -> _State:
        switches: tuple[Any, ...] = ()
        if type(data) is Object:  # `isinstance` is slow where it fails, and this is a hot loop
            difference, animations = _object_difference(data, self._simplify), [data.animation_data]
            switches = *_switches(data), *[each.show_render for each in data.modifiers[:]]
        elif type(data) is Mesh:  # of which there can be as many, and which has no settings
            difference, animations = Difference.NONE, [data.animation_data]
        else:
            owners = data, getattr(data, "node_tree", None)
            animations = [getattr(each, "animation_data", None) for each in owners]
            difference = _data_difference(data)
        if not any(animations):
            return difference, False, switches
        # Python in a driver can read anything, the depsgraph's mode included.
        drivers = (curve.driver for each in animations if each for curve in each.drivers)
        if any(each.type == "SCRIPTED" and not each.is_simple_expression for each in drivers):
            difference = Difference.UNREPORTED
        return difference, True, switches


def _data_difference(data: ID) -> Difference:
    if isinstance(data, Collection):
        if any(each.hide_viewport != each.hide_render for each in (data, *data.objects)):
            return Difference.UNREPORTED
    elif isinstance(data, Curve):
        if data.render_resolution_u or data.render_resolution_v:
            return Difference.ANY
    elif isinstance(data, GeometryNodeTree) and any(
        node.bl_idname in _NODES_THAT_DIFFER for node in data.nodes
    ):
        return Difference.ANY
    return Difference.NONE


def _object_difference(ob: Object, render: RenderSettings) -> Difference:
    kind = ob.type
    if kind == "META":  # it gathers a family that it does not name
        return Difference.UNREPORTED
    found = Difference.NONE
    if (
        kind == "VOLUME"
        or (kind == "CURVES" and segments_of_a_span(render.id_data, True) != USUAL_SEGMENTS)
        or ob.mode not in ("OBJECT", "POSE")
        or ob.show_instancer_for_viewport != ob.show_instancer_for_render
    ):
        found = Difference.ANY
    for modifier in ob.modifiers[:]:
        found = max(found, _modifier_difference(modifier, render))
    return found


def _modifier_difference(modifier: Modifier, render: RenderSettings) -> Difference:
    if modifier.show_viewport != modifier.show_render:
        return Difference.UNREPORTED if modifier.show_render else Difference.ANY
    if not modifier.show_render or modifier.type in _NO_RENDER_SETTINGS:
        return Difference.NONE
    if modifier.type in ("SUBSURF", "MULTIRES"):
        shown, rendered = modifier.levels, modifier.render_levels
        if render.use_simplify:
            shown = min(shown, render.simplify_subdivision)
            rendered = min(rendered, render.simplify_subdivision_render)
    elif modifier.type == "SCREW":
        shown, rendered = modifier.steps, modifier.render_steps
    else:
        return Difference.ANY
    return Difference.NONE if shown == rendered else Difference.RESOLUTION


def _follows_only_transforms(user: ID) -> bool:
    """Of the objects that it uses, as a child, a tracking camera or a camera's focus does."""
    if not isinstance(user, Camera | Object) or (
        user.animation_data and user.animation_data.drivers
    ):
        return False
    return isinstance(user, Camera) or (
        user.type in ("MESH", "CAMERA", "EMPTY")
        and user.parent_type == "OBJECT"
        and not user.is_instancer
        and all(each.type == "SUBSURF" for each in user.modifiers)
        and all(each.type in _FOLLOW_TRANSFORMS and not each.subtarget for each in user.constraints)
    )


def _render_only_settings(
    depsgraph: Depsgraph, silent: Iterable[tuple[Any, str, Any]]
) -> RenderOnlySettings:
    """All that reshape a render unreported, by address, which is safe to keep past any edit."""
    stacks = (modifier for each in bpy.data.objects for modifier in each.modifiers[:])
    found = [*silent, *((each, "show_render", each.show_render) for each in stacks)]
    skipped = {each.as_pointer() for each in unmodified_sources(bpy.data.objects, (), depsgraph)}
    found.append((depsgraph.scene, "unmodified_sources", skipped))
    return {(of.as_pointer(), name): value for of, name, value in found}


def _silent_settings(depsgraph: Depsgraph) -> Iterator[tuple[Any, str]]:
    """Render settings whose change Blender reports for no object."""
    for name in _SIMPLIFY:
        yield depsgraph.scene.render, name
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
        yield particles, "render_step"
    if hair := getattr(depsgraph.scene, "cycles_curves", None):
        yield hair, "shape"
        yield hair, "subdivisions"
