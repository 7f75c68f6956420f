"""Where a picker looks from, and what it sees of the scene as it is now."""

import weakref
from functools import partial
from typing import NamedTuple

import bpy
from bpy.types import Context, Depsgraph, Object, Scene

from ..core.cameras.view import View
from ..core.query import CLOSEST, LineWidth, Query
from ..core.rays import Planes
from ..scene.cache.references import References
from ..scene.cache.scene_cache import SCENE_CACHE
from ..scene.cameras.camera import check_projects, render_view, scene_camera
from ..scene.cameras.stereo import Eye, camera_of_eye, check_eye
from ..scene.cameras.viewport import ViewportLocator, clipping_planes, viewport_view
from ..scene.names import name_of
from ..scene.visibility.cycles_culling import CyclesCulling
from ..scene.visibility.filtered_scene import FilteredScene
from ..scene.visibility.hair_lines import hair_width
from ..scene.visibility.rules import Rule, SceneRule, ViewportRule
from .alpha import AlphaTest
from .context import QueryContext

Objects = frozenset[Object] | None


class PickerOptions(NamedTuple):
    objects: References | None
    exclude: References | None
    alpha_threshold: float | None


class ViewSource:
    """A fixed view, or none. Subclasses follow a camera or a viewport instead."""

    def __init__(self, render: bool, fixed: View | None = None) -> None:
        self._render, self._fixed = render, fixed
        self._for_casts: dict[bool, QueryContext] = {}  # by `leave_surface`, while nothing changes

    def view(self) -> View | None:
        return self._view(self._refresh())

    def resolve(
        self, options: PickerOptions, needs_view: bool, leave_surface: bool
    ) -> QueryContext:
        """For pixels' rays, or without `needs_view`, for cast ones."""
        depsgraph = self._refresh()
        if not needs_view and leave_surface in self._for_casts:
            return self._for_casts[leave_surface]
        view = self._view(depsgraph) if needs_view else None
        rule, planes = self._rule_and_planes(depsgraph, _objects(options.objects))
        filtered = self._filtered(depsgraph, rule)
        masks = filtered.masks(_objects(options.exclude))
        mask, in_front = (masks.camera, masks.in_front) if needs_view else (masks.cast, None)
        line_width = self._line_width(view) if view and filtered.world.swept else CLOSEST.line_width
        query = Query(False, mask, None, leave_surface, line_width)
        alpha = AlphaTest.of(filtered, options.alpha_threshold, view)
        context = QueryContext(filtered, view, planes, query, in_front, alpha)
        # Other rules, and alpha, go by settings that change without any handler firing.
        reported = not self._render and isinstance(rule, SceneRule)
        if not needs_view and reported and not filtered.table.materials.see_through:
            self._for_casts[leave_surface] = context
            SCENE_CACHE.readers.add(weakref.ref(self, SCENE_CACHE.readers.discard))
        return context

    def read_for(self, seconds: float, options: PickerOptions) -> bool:
        """Reads the scene for about so long, and says whether `resolve` need not read any."""
        depsgraph = self._refresh()
        rule, _ = self._rule_and_planes(depsgraph, _objects(options.objects))
        return SCENE_CACHE.read_for(seconds, depsgraph, self._render, rule)

    def _refresh(self) -> Depsgraph:
        return SCENE_CACHE.refresh(self._render)

    def _detach(self) -> None:
        self._for_casts.clear()

    def _filtered(self, depsgraph: Depsgraph, rule: Rule) -> FilteredScene:
        return SCENE_CACHE.filtered(depsgraph, self._render, rule)

    def _line_width(self, view: View) -> LineWidth:
        return CLOSEST.line_width

    def _view(self, depsgraph: Depsgraph) -> View | None:
        return self._fixed

    def _rule_and_planes(self, depsgraph: Depsgraph, objects: Objects) -> tuple[Rule, Planes]:
        culling = None
        if self._render and objects is None:
            culling = CyclesCulling.of(partial(self._culling_view, depsgraph))
        return SceneRule(self._render, objects, culling), ()

    def _culling_view(self, depsgraph: Depsgraph) -> View | None:
        scene = depsgraph.scene
        camera = self._render_camera(scene)
        if camera is None or camera.data.type not in ("PERSP", "ORTHO"):
            return None
        return render_view(SCENE_CACHE.camera(depsgraph, True, camera), scene, None)

    def _render_camera(self, scene: Scene) -> Object | None:
        return scene.camera and scene_camera(scene)


class CameraSource(ViewSource):
    def __init__(
        self, camera: Object | None, size: tuple[int, int] | None, render: bool, eye: Eye | None
    ) -> None:
        super().__init__(render)
        check_eye(eye)
        if camera is not None and not (isinstance(camera, Object) and camera.type == "CAMERA"):
            raise TypeError(f"camera must be a camera object, not {camera!r:.60}")
        given = camera or scene_camera(bpy.context.scene)
        check_projects(name_of(given), given.data.type)
        self._camera = camera and References([camera.original])
        self._size, self._eye = size, eye

    def _view(self, depsgraph: Depsgraph) -> View:
        scene = depsgraph.scene
        camera = SCENE_CACHE.camera(depsgraph, self._render, self._render_camera(scene))
        return render_view(camera, scene, self._size, self._eye)

    def _render_camera(self, scene: Scene) -> Object:
        if self._camera is None:
            return camera_of_eye(scene, scene_camera(scene), self._eye)
        for camera in self._camera.objects(SCENE_CACHE.generation):
            if camera.type == "CAMERA":
                return camera_of_eye(scene, camera, self._eye) if self._eye else camera
        raise RuntimeError("this picker's camera has been removed")


class ViewportSource(ViewSource):
    def __init__(self, context: Context, selectable: bool) -> None:
        super().__init__(render=False)
        self._locator, self._selectable = ViewportLocator(context), selectable

    def _refresh(self) -> Depsgraph:
        depsgraph = SCENE_CACHE.refresh()
        self._viewport = self._locator.find()  # for this call only
        return depsgraph

    def _view(self, depsgraph: Depsgraph) -> View:
        return viewport_view(self._viewport, depsgraph)

    def _line_width(self, view: View) -> LineWidth:
        return hair_width(self._viewport.space, view)

    def _rule_and_planes(self, depsgraph: Depsgraph, objects: Objects) -> tuple[Rule, Planes]:
        rule = ViewportRule.of(self._viewport.space, objects, self._selectable)
        return rule, clipping_planes(self._viewport)


def _objects(references: References | None) -> Objects:
    return references.objects(SCENE_CACHE.generation) if references else None
