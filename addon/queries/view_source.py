"""Where a picker looks from. Each view source turns the scene as it is now into a QueryContext."""

import bpy
from bpy.types import Context, Object

from ..core.cameras.view import View
from ..scene.cache.references import References
from ..scene.cache.scene_cache import SCENE_CACHE
from ..scene.cameras.camera import check_projects, render_view, scene_camera
from ..scene.cameras.stereo import Eye, camera_of_eye, check_eye
from ..scene.cameras.viewport import ViewportLocator, clipping_planes, viewport_view
from ..scene.visibility.rules import SceneRule, ViewportRule
from .context import QueryContext


class FixedSource:
    def __init__(self, view: View | None, render: bool) -> None:
        self._view, self._render = view, render

    def view(self) -> View | None:
        return self._view

    def resolve(self, chosen: References | None, needs_view: bool) -> QueryContext:
        depsgraph = SCENE_CACHE.refresh()
        objects = _objects(chosen)
        snapshot = SCENE_CACHE.snapshot(depsgraph, self._render, objects, None)
        return QueryContext(
            SCENE_CACHE.filtered(snapshot, SceneRule(self._render, objects)), self._view, ()
        )


class CameraSource:
    def __init__(
        self, camera: Object | None, size: tuple[int, int] | None, render: bool, eye: Eye | None
    ) -> None:
        check_eye(eye)
        if camera is not None and not (isinstance(camera, Object) and camera.type == "CAMERA"):
            raise TypeError(f"camera must be a camera object, not {camera!r:.60}")
        given = camera or scene_camera(bpy.context.scene)
        check_projects(given.name, given.data.type)
        self._camera = camera and References([camera.original])
        self._size, self._render, self._eye = size, render, eye

    def view(self) -> View:
        depsgraph = SCENE_CACHE.refresh()
        camera = self._find_camera(depsgraph.scene)
        snapshot = SCENE_CACHE.snapshot(depsgraph, self._render, None, camera)
        return render_view(snapshot.cameras[camera], depsgraph.scene, self._size, self._eye)

    def resolve(self, chosen: References | None, needs_view: bool) -> QueryContext:
        depsgraph = SCENE_CACHE.refresh()
        objects, scene = _objects(chosen), depsgraph.scene
        camera = self._find_camera(scene) if needs_view else None
        snapshot = SCENE_CACHE.snapshot(depsgraph, self._render, objects, camera)
        view = camera and render_view(snapshot.cameras[camera], scene, self._size, self._eye)
        return QueryContext(
            SCENE_CACHE.filtered(snapshot, SceneRule(self._render, objects)), view, ()
        )

    def _find_camera(self, scene: bpy.types.Scene) -> Object:
        if self._camera is None:
            return camera_of_eye(scene, scene_camera(scene), self._eye)
        for camera in self._camera.objects(SCENE_CACHE.generation):
            if camera.type == "CAMERA":
                return camera_of_eye(scene, camera, self._eye) if self._eye else camera
        raise RuntimeError("this picker's camera has been removed")


class ViewportSource:
    def __init__(self, context: Context, selectable: bool) -> None:
        self._locator, self._selectable = ViewportLocator(context), selectable

    def view(self) -> View:
        depsgraph = SCENE_CACHE.refresh()
        return viewport_view(self._locator.find(), depsgraph)

    def resolve(self, chosen: References | None, needs_view: bool) -> QueryContext:
        depsgraph = SCENE_CACHE.refresh()
        objects, viewport = _objects(chosen), self._locator.find()
        view = viewport_view(viewport, depsgraph) if needs_view else None
        snapshot = SCENE_CACHE.snapshot(depsgraph, False, objects, None)
        rule = ViewportRule.of(viewport.space, objects, self._selectable)
        return QueryContext(SCENE_CACHE.filtered(snapshot, rule), view, clipping_planes(viewport))


ViewSource = FixedSource | CameraSource | ViewportSource


def _objects(chosen: References | None) -> frozenset[Object] | None:
    return None if chosen is None else chosen.objects(SCENE_CACHE.generation)
