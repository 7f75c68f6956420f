"""The one cache that all pickers share, kept in step with the scene."""

import atexit
import weakref
from typing import Any

from bpy.types import Depsgraph, Object

from ..depsgraph.preconditions import require_main_thread, require_no_driver
from ..depsgraph.render_depsgraph import unregister_engine
from ..snapshot.read import read_scene
from ..snapshot.snapshot import Snapshot
from ..visibility.filtered_scene import FilteredScene
from ..visibility.rules import Rule
from .change_tracker import ChangeWatcher
from .render_settings import UnannouncedSettings, are_plain, renders_as_shown

MOST_KEPT = 8

Source = tuple[bool, frozenset[Object]]  # for a render?, and the hidden objects to add
_VIEWPORT: Source = (False, frozenset())


class SceneCache:
    """What the last change outdated is kept until the next one, to lend its unchanged meshes."""

    def __init__(self) -> None:
        self.generation = 0
        # Results that read the scene lazily. Each copies what it needs once that is outdated.
        self.readers: set[weakref.ref[Any]] = set()
        self._watcher = ChangeWatcher(self._forget)
        self._snapshots: dict[Source, Snapshot] = {}
        self._stages: dict[Rule, FilteredScene] = {}
        self._outdated_snapshots: dict[Source, Snapshot] = {}
        self._outdated_stages: dict[Rule, FilteredScene] = {}
        self._renders_as_shown: bool | None = None
        self._unannounced: UnannouncedSettings | None = None

    def refresh(self) -> Depsgraph:
        """Evaluate the user's edits, and drop what they outdate."""
        require_main_thread()
        watcher = self._watcher
        if watcher.changed:  # as it always is during an evaluation
            require_no_driver()
        depsgraph = watcher.flush()
        if self._unannounced is not None:
            watcher.look_outside_depsgraph(depsgraph)
        if watcher.changed or (self._unannounced is not None and self._unannounced.changed()):
            self._next_generation(depsgraph)
        return depsgraph

    def snapshot(
        self,
        depsgraph: Depsgraph,
        render: bool,
        wanted: frozenset[Object] | None,
        camera: Object | None,
    ) -> Snapshot:
        """The scene, with the wanted objects and the camera in it even if they are hidden."""
        if render and self._renders_as_shown is None:
            self._renders_as_shown = renders_as_shown(depsgraph)
        render = render and not self._renders_as_shown
        snapshot = self._read(depsgraph, (render, frozenset()))
        hidden = wanted - snapshot.objects if wanted else frozenset()
        if camera is not None and camera not in snapshot.cameras:
            hidden |= {camera}
        return self._read(depsgraph, (render, hidden)) if hidden else snapshot

    def filtered(self, snapshot: Snapshot, rule: Rule) -> FilteredScene:
        filtered = self._stages.get(rule)
        if filtered is None or filtered.snapshot is not snapshot:
            filtered = FilteredScene(
                snapshot, rule, filtered or self._outdated_stages.pop(rule, None)
            )
            self._stages[rule] = filtered
            if len(self._stages) > MOST_KEPT:
                del self._stages[next(iter(self._stages))]
        return filtered

    def close(self) -> None:
        self._watcher.close()
        self._forget()
        unregister_engine()

    def _forget(self) -> None:
        self.generation += 1
        while self.readers:
            if (reader := self.readers.pop()()) is not None:
                reader._let_go()
        self._snapshots, self._outdated_snapshots = {}, {}
        self._stages, self._outdated_stages = {}, {}
        self._renders_as_shown = self._unannounced = None

    def _next_generation(self, depsgraph: Depsgraph) -> None:
        edits = self._watcher.take_edits()
        snapshots, stages, as_shown = self._snapshots, self._stages, self._renders_as_shown
        self._forget()
        self._outdated_snapshots, self._outdated_stages = snapshots, stages
        if edits is None or _VIEWPORT not in snapshots:
            return
        if edited := snapshots[_VIEWPORT].after(edits, depsgraph):
            self._snapshots[_VIEWPORT] = edited
            if as_shown and not edits.scene and are_plain(edits.objects):
                self._renders_as_shown = True

    def _read(self, depsgraph: Depsgraph, source: Source) -> Snapshot:
        snapshot = self._snapshots.get(source)
        if snapshot is not None:
            return snapshot
        render, hidden = source
        previous = self._outdated_snapshots.pop(source, None)
        snapshot = read_scene(depsgraph, render, hidden, previous or self._snapshots.get(_VIEWPORT))
        if len(self._snapshots) >= MOST_KEPT:
            del self._snapshots[next(reversed(self._snapshots))]
        self._snapshots[source] = snapshot
        if source != _VIEWPORT and self._unannounced is None:
            self._unannounced = UnannouncedSettings()
        if previous is not None and len(snapshot.objects) < len(previous.objects):
            # Free what was deleted now, not a change later.
            self._outdated_snapshots, self._outdated_stages = {}, {}
        return snapshot


SCENE_CACHE = SceneCache()
atexit.register(SCENE_CACHE.close)  # the bpy module can hang at exit while handlers are in place
