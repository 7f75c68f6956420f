"""The one cache that all pickers share, kept in step with the scene."""

import atexit
import weakref
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from bpy.types import Depsgraph, Object

from ..cameras.camera import CameraCopy, read_camera
from ..depsgraph.private_depsgraph import Evaluation, evaluate_privately
from ..depsgraph.render_depsgraph import unregister_engine
from ..depsgraph.sculpt import flush_strokes, sculpted_multires, sculpted_object
from ..depsgraph.view_layer import can_show_surfaces
from ..names import name_of
from ..snapshot.prototypes import Prototype
from ..snapshot.read import read_privately, read_viewport
from ..snapshot.render import evaluated_anyway, read_render
from ..snapshot.revisit import changed_since
from ..snapshot.snapshot import Snapshot
from ..steps import Steps, finish, run_for
from ..visibility.filtered_scene import FilteredScene, filter_scene
from ..visibility.rules import Rule
from .change_tracker import ChangeTracker, Edits
from .render_differences import RenderDifferences, RenderOnlySettings

MOST_KEPT = 8


class SnapshotKey(NamedTuple):
    render: bool
    unhidden: frozenset[Object] = frozenset()


class SceneCache:
    """Reads nothing until it is asked for, and then only what has changed since it last was."""

    def __init__(self) -> None:
        self.generation = 0
        # Whatever holds on to the present scene, and is told to `_detach()` when that is outdated.
        self.readers: set[weakref.ref[Any]] = set()
        self._tracker = ChangeTracker(self._forget)
        self._forget()

    def _forget(self) -> None:
        self._begin_generation()
        self._outdated_snapshots: dict[SnapshotKey, Snapshot] = {}  # to lend what still holds
        self._edits: dict[bool, Edits | None] = {}  # since those with nothing unhidden, by `render`
        self._outdated_filtered: dict[Rule, FilteredScene] = {}
        self._differences: RenderDifferences | None = None
        self._render_settings: RenderOnlySettings = {}  # those of the last `_differences`

    def refresh(self, render: bool = False) -> Depsgraph:
        """Evaluate the user's edits, and drop what they outdate."""
        tracker = self._tracker
        depsgraph = tracker.depsgraph if tracker.is_still() else tracker.flush()
        if self._has_unreported:
            tracker.look_outside_depsgraph(depsgraph)
        if tracker.changed:
            if (sculpted := sculpted_object(depsgraph)) and tracker.may_have_edited(sculpted):
                flush_strokes(sculpted, depsgraph)
            try:
                self._next_generation(tracker.take_edits())
            except BaseException:  # such as Ctrl-C, which must not lose the edits
                self._forget()
                raise
        if render and self._differences and self._differences.settings_changed():
            self._next_generation(Edits())
            self._differences = None
        return depsgraph

    def camera(self, depsgraph: Depsgraph, render: bool, camera: Object) -> CameraCopy:
        def read(passing: Depsgraph, *_: Any) -> CameraCopy:
            return read_camera(camera.evaluated_get(passing), name_of(camera))

        if (key := (render, camera)) not in self._cameras:
            active = depsgraph.scene_eval.camera  # which is evaluated even when hidden
            evaluated = camera.visible_get() or (active and active.original == camera)
            by_hand = self._tracker.edited_by_hand
            if evaluated and not (render and self._compare(depsgraph).of(camera, by_hand)):
                self._cameras[key] = read(depsgraph)
            else:
                evaluation = self._unhidden(render)
                self._cameras[key] = evaluate_privately(depsgraph, [camera], evaluation, read)
        return self._cameras[key]

    def filtered(self, depsgraph: Depsgraph, render: bool, rule: Rule) -> FilteredScene:
        if filtered := self._filtered.get(rule):
            return filtered
        steps = self._begun.pop(rule, None)
        return finish(steps or self._filter(depsgraph, render, rule))

    def read_for(self, seconds: float, depsgraph: Depsgraph, render: bool, rule: Rule) -> bool:
        """Works towards `filtered` for about so long, and says whether that is ready."""
        if rule not in self._filtered:
            steps = self._begun.pop(rule, None) or self._filter(depsgraph, render, rule)
            self._begun.clear()
            if not run_for(steps, seconds):
                self._begun[rule] = steps
        return rule in self._filtered

    def close(self) -> None:
        self._tracker.close()
        self._forget()
        unregister_engine()

    def _begin_generation(self) -> None:
        self.generation += 1
        while self.readers:
            if (reader := self.readers.pop()()) is not None:
                reader._detach()
        self._snapshots: dict[SnapshotKey, Snapshot] = {}
        self._filtered: dict[Rule, FilteredScene] = {}
        self._begun: dict[Rule, Steps[FilteredScene]] = {}  # their references die with any change
        self._cameras: dict[tuple[bool, Object], CameraCopy] = {}
        self._has_unreported = False

    def _next_generation(self, edits: Edits | None) -> None:
        for render, earlier in self._edits.items():
            if earlier is None or edits is None:
                self._edits[render] = None
            else:
                earlier.add(edits)
        if self._differences and not self._differences.holds_after(edits):
            self._differences = None
        if self._snapshots:
            shown = {k: each for k, each in self._outdated_snapshots.items() if not k.unhidden}
            self._outdated_snapshots = shown | self._snapshots
            kept = self._outdated_snapshots.values()
            recent = [*(self._outdated_filtered | self._filtered).items()][-MOST_KEPT:]
            self._outdated_filtered = {rule: each for rule, each in recent if each.snapshot in kept}
        self._begin_generation()

    def _filter(self, depsgraph: Depsgraph, render: bool, rule: Rule) -> Steps[FilteredScene]:
        snapshot = yield from self._snapshot(depsgraph, render, rule.objects)
        filtered = self._outdated_filtered.pop(rule, None)
        kept = filtered and (filtered.snapshot, filtered.table.shading)
        if filtered is None or kept != (snapshot, rule.shading()):
            filtered = yield from filter_scene(snapshot, rule, filtered)
        if len(self._filtered) >= MOST_KEPT:
            del self._filtered[next(iter(self._filtered))]
        self._filtered[rule] = filtered
        return filtered

    def _snapshot(
        self, depsgraph: Depsgraph, render: bool, wanted: frozenset[Object] | None
    ) -> Steps[Snapshot]:
        """The scene, with the wanted objects in it even if they are hidden."""
        snapshot = yield from self._shown(depsgraph, render)
        hidden = set() if render else sculpted_multires(depsgraph)
        hidden.update(filter(can_show_surfaces, snapshot.not_shown(wanted or ())))
        if not hidden:
            return snapshot
        key = SnapshotKey(render, frozenset(hidden))
        if key not in self._snapshots:
            previous = self._outdated_snapshots.pop(key, snapshot)
            added = sorted(hidden, key=name_of)
            copies = read_privately(depsgraph, added, self._unhidden(render), previous.copies)
            owners = list(dict.fromkeys([*snapshot.copies, *added]))
            if len(self._snapshots) >= MOST_KEPT:
                del self._snapshots[next(each for each in self._snapshots if each.unhidden)]
            check = partial(self._require_current, key)
            self._snapshots[key] = Snapshot(owners, snapshot.copies | copies, check)
        return self._snapshots[key]

    def _shown(self, depsgraph: Depsgraph, render: bool) -> Steps[Snapshot]:
        key = SnapshotKey(render)
        if key not in self._snapshots:
            check = partial(self._require_current, key)
            previous = self._outdated_snapshots.get(key) or Snapshot((), {}, check)
            if render:
                differences = self._compare(depsgraph)
                edits, by_hand = self._edits.get(render), self._tracker.edited_by_hand
                viewport = yield from self._shown_for_render(depsgraph, differences)
                snapshot = read_render(depsgraph, previous, edits, viewport, differences, by_hand)
                self._has_unreported |= bool(differences.unreported)
            else:
                snapshot = yield from read_viewport(depsgraph, previous, self._edits.get(render))
            self._snapshots.setdefault(key, snapshot)  # another call may have overtaken this one
            self._edits[render] = Edits()
            self._outdated_snapshots.pop(key, None)
        return self._snapshots[key]

    def _shown_for_render(
        self, depsgraph: Depsgraph, differences: RenderDifferences
    ) -> Steps[Snapshot]:
        """The viewports' snapshot, which may be outdated for the objects that a render evaluates.

        Their edits wait for a call that asks what viewports show.
        """
        key, edits = SnapshotKey(render=False), self._edits.get(False)
        since_render, by_hand = self._edits.get(True), self._tracker.edited_by_hand
        if edits and since_render and not edits.scene:
            waiting = evaluated_anyway(edits.objects, since_render.reshaped, differences, by_hand)
            if waiting:
                others = replace(edits, objects=edits.objects - waiting)
                previous = self._outdated_snapshots[key]
                snapshot = yield from read_viewport(depsgraph, previous, others)
                self._outdated_snapshots[key] = snapshot
                self._edits[False] = Edits(waiting, edits.reshaped & waiting)
                return snapshot
        return (yield from self._shown(depsgraph, False))

    def _compare(self, depsgraph: Depsgraph) -> RenderDifferences:
        if self._differences is None:
            differences = RenderDifferences(depsgraph)
            before, now = self._render_settings, differences.settings
            if any(before.get(key, value) != value for key, value in now.items()):
                self._edits[True] = None
            self._differences, self._render_settings = differences, now
        return self._differences

    def _unhidden(self, render: bool) -> Evaluation:
        """Edits to hidden objects may go unreported."""
        self._has_unreported = True
        return Evaluation.UNHIDDEN | (Evaluation.RENDER if render else Evaluation.VIEWPORT)

    def _require_current(self, key: SnapshotKey, prototypes: Collection[Prototype]) -> Depsgraph:
        depsgraph = self.refresh(key.render)
        copies = (self._snapshots.get(key) or finish(self._shown(depsgraph, key.render))).copies
        owners = {each.view_layer_object for each in prototypes}
        meshes = {p.mesh for ob in owners if ob in copies for p in copies[ob].prototypes}
        for each in prototypes:
            if each.mesh not in meshes:
                raise changed_since(each)
        return depsgraph


SCENE_CACHE = SceneCache()
atexit.register(SCENE_CACHE.close)  # the bpy module can hang at exit while handlers are in place
