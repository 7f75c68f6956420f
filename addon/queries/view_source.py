"""Where a picker looks from, and what it sees of the scene as it is now."""

import weakref
from abc import ABC, abstractmethod
from functools import partial

import bpy
from bpy.types import Context, Depsgraph, Object, Scene

from ..core.cameras.view import View
from ..core.rays import Planes
from ..scene.cache.references import References
from ..scene.cache.scene_cache import SCENE_CACHE
from ..scene.cameras.camera import check_projects, render_view, scene_camera
from ..scene.cameras.stereo import Eye, camera_of_eye, check_eye
from ..scene.cameras.viewport import ViewportLocator, clipping_planes, viewport_view
from ..scene.names import name_of
from ..scene.visibility.cycles_culling import CyclesCulling
from ..scene.visibility.hair_lines import hair_width
from ..scene.visibility.rules import Rule, SceneRule, ViewportRule
from .context import QueryContext

Objects = frozenset[Object] | None


class ViewSource(ABC):
    def __init__(self, render: bool) -> None:
        self._render = render
        self._for_casts: QueryContext | None = None

    def view(self) -> View | None:
        return self._view(SCENE_CACHE.refresh(self._render))

    def resolve(self, chosen: References | None, needs_view: bool) -> QueryContext:
        """For a loop of casts at a still scene, it is the same object each time."""
        depsgraph = SCENE_CACHE.refresh(self._render)
        if self._for_casts and not needs_view:
            return self._for_casts
        view = self._view(depsgraph) if needs_view else None
        objects = chosen.objects(SCENE_CACHE.generation) if chosen else None
        rule, planes = self._rule_and_planes(depsgraph, objects)
        context = QueryContext(SCENE_CACHE.filtered(depsgraph, self._render, rule), view, planes)
        # Other rules hold settings that change without any handler firing.
        if not needs_view and not self._render and isinstance(rule, SceneRule):
            self._for_casts = context
            SCENE_CACHE.readers.add(weakref.ref(self, SCENE_CACHE.readers.discard))
        return context

    def _let_go(self) -> None:
        self._for_casts = None

    @abstractmethod
    def _view(self, depsgraph: Depsgraph) -> View | None: ...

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


class FixedSource(ViewSource):
    def __init__(self, view: View | None, render: bool) -> None:
        super().__init__(render)
        self._fixed = view

    def _view(self, depsgraph: Depsgraph) -> View | None:
        return self._fixed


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

    def _view(self, depsgraph: Depsgraph) -> View:
        return viewport_view(self._locator.find(), depsgraph)

    def resolve(self, chosen: References | None, needs_view: bool) -> QueryContext:
        context = super().resolve(chosen, needs_view)
        if needs_view and context.filtered.world.swept is not None:
            return context._replace(line_width=hair_width(self._locator.find().space, context.view))
        return context

    def _rule_and_planes(self, depsgraph: Depsgraph, objects: Objects) -> tuple[Rule, Planes]:
        viewport = self._locator.find()
        rule = ViewportRule.of(viewport.space, objects, self._selectable)
        return rule, clipping_planes(viewport)
