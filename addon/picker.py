"""The Picker: checks arguments, brings the scene up to date, and sends rays into it."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import bpy
import numpy as np
from bpy.types import Collection, Context, Object
from numpy.typing import ArrayLike, NDArray

from .core.cameras.view import MAX_PIXELS, View
from .core.pipeline import pixel_to_ndc
from .core.rays import PixelRays, WorldRays, clip_to
from .core.validation import (
    as_range,
    as_ray,
    as_ray_rows,
    as_rows,
    as_size,
    as_threshold,
    as_vector,
)
from .queries.areas import as_area
from .queries.context import QueryContext
from .queries.projection import project
from .queries.view_source import CameraSource, PickerOptions, ViewportSource, ViewSource
from .queries.visible_faces import Coverage
from .results.explanation import Explanation
from .results.hit import Hit, LazyHit
from .results.hits import Hits
from .scene.cache.references import References
from .scene.cameras.stereo import Eye

Objects: TypeAlias = Iterable[Object] | Collection | None
Faces: TypeAlias = NDArray[np.int32]
Point: TypeAlias = Sequence[float] | NDArray[np.number]


class Picker:
    """Answers for the scene, camera and frame as they are at each call.

    `objects`, if given, are picked and nothing else is, whether or not they are hidden.
    `exclude` is taken away from that, with its instances and what it instances.
    A ray passes where a material's alpha is below `alpha_threshold`. None is the view layer's
    Alpha Threshold for a render or a viewport that shows materials, and otherwise 0.
    """

    def __init__(
        self,
        view: View | None = None,
        *,
        render: bool = False,
        objects: Objects = None,
        exclude: Objects = None,
        alpha_threshold: float | None = None,
    ) -> None:
        """Pick from any View, or only cast rays. `render` takes the geometry of a render."""
        if not isinstance(view, View | None):
            raise TypeError(f"view must be a View or None, not {view!r:.60}")
        self._source = ViewSource(bool(render), view)
        self._options = PickerOptions(
            None if objects is None else References.to_objects(objects),
            None if exclude is None else References.to_objects(exclude, "exclude"),
            as_threshold(alpha_threshold),
        )

    @classmethod
    def from_viewport(
        cls,
        context: Context | None = None,
        *,
        objects: Objects = None,
        selectable: bool = False,
        exclude: Objects = None,
        alpha_threshold: float | None = None,
    ) -> "Picker":
        """What a 3D viewport shows, with pixel (0, 0) at its bottom left.

        That is the context's region, or else the screen's largest 3D viewport. With `selectable`,
        rays pass through whatever Blender's own select would.
        """
        if not isinstance(context, Context | None):
            raise TypeError(f"context must be a Blender context or None, not {context!r:.60}")
        picker = cls(objects=objects, exclude=exclude, alpha_threshold=alpha_threshold)
        picker._source = ViewportSource(context or bpy.context, selectable)
        return picker

    @classmethod
    def from_camera(
        cls,
        camera: Object | None = None,
        *,
        size: tuple[int, int] | None = None,
        render: bool = True,
        objects: Objects = None,
        exclude: Objects = None,
        alpha_threshold: float | None = None,
        eye: Eye | None = None,
    ) -> "Picker":
        """What a render shows, with pixel (0, 0) at its top left.

        Camera and size default to the scene's. `render=False` takes the viewports' geometry.
        `eye` is "left" or "right"; in a stereo scene it defaults to the left.
        """
        picker = cls(objects=objects, exclude=exclude, alpha_threshold=alpha_threshold)
        size = None if size is None else as_size(size)
        picker._source = CameraSource(camera, size, bool(render), eye)
        return picker

    @property
    def view(self) -> View | None:
        """The View as it is now."""
        return self._source.view()

    def pick(self, pixel: Point) -> Hit | None:
        """The first face under a pixel. Whole numbers are pixel centres."""
        x, y = as_vector(pixel, "pixel", 2)
        context = self._resolve()
        return context.first_hit(context.ray_through(x, y), context.view.camera)

    def pick_all(self, pixel: Point) -> list[Hit]:
        """Every face under a pixel, nearest first."""
        x, y = as_vector(pixel, "pixel", 2)
        context = self._resolve()
        return context.all_hits(context.ray_through(x, y), context.view.camera)

    def pick_many(self, pixels: ArrayLike) -> Hits:
        """`pick` for each row of an (N, 2) array."""
        rows = as_rows(pixels, "pixels", 2)
        context = self._resolve()
        return context.hits(PixelRays(context.view.camera, rows, context.planes), (len(rows),))

    def pick_image(self, *, rows: slice = slice(None)) -> Hits:
        """`pick` for every pixel, indexed [y, x]; or for some `rows` only, to save memory."""
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise ValueError(f"rows must be a slice with no step, not {rows!r:.60}")
        context = self._resolve_image()
        width, height = context.view.size
        band = range(height)[rows]
        return context.image((0, band.start), (width, len(band)))

    def cast(
        self, origin: Point, direction: Point, *, near: float | None = None, far: float = math.inf
    ) -> Hit | None:
        """The first face along a world-space ray. `near` and `far` are world distances.

        Without `near`, the ray leaves any surface that its origin lies on.
        """
        ray = as_ray(origin, direction, near, far)
        context = self._source.resolve(self._options, False, near is None)
        return context.first_hit(clip_to(ray, context.planes) if context.planes else ray, None)

    def cast_all(
        self, origin: Point, direction: Point, *, near: float | None = None, far: float = math.inf
    ) -> list[Hit]:
        """Every face along a ray, nearest first."""
        ray = as_ray(origin, direction, near, far)
        context = self._resolve(needs_view=False, leave_surface=near is None)
        return context.all_hits(clip_to(ray, context.planes), None)

    def cast_many(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        *,
        near: ArrayLike | None = None,
        far: ArrayLike = math.inf,
    ) -> Hits:
        """`cast` for each row. Any argument may instead be one value for all rays."""
        context, rays = self._cast_many(origins, directions, near, far)
        return context.hits(rays, (len(rays),))

    def occluded(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        *,
        near: ArrayLike | None = None,
        far: ArrayLike = math.inf,
    ) -> NDArray[np.bool_]:
        """`cast_many(...).hit`, but each ray stops at any hit, which is quicker."""
        context, rays = self._cast_many(origins, directions, near, far)
        return context.occluded(rays)

    if TYPE_CHECKING:  # `typing` would keep these alive, and bpy 4.5 from exiting

        @overload
        def visible_faces(
            self, area: ArrayLike | None = None, *, counts: Literal[False] = False
        ) -> dict[Object, Faces]: ...

        @overload
        def visible_faces(
            self, area: ArrayLike | None = None, *, counts: Literal[True]
        ) -> dict[Object, tuple[Faces, NDArray[np.int64]]]: ...

    def visible_faces(self, area: ArrayLike | None = None, *, counts: bool = False) -> Any:
        """The sorted base faces seen of each object: in the view, a polygon of pixels or a mask.

        With `counts`, each object has a pair: those, and how many pixel centres hit each.
        """
        coverage = self._cover(area, every_face=True, counts=counts)
        return coverage.counted_faces() if counts else coverage.faces()

    def visible_objects(self, area: ArrayLike | None = None) -> list[Object]:
        """The objects that have a visible face; for instances, their instancers."""
        return self._cover(area, every_face=False).objects()

    def project(self, points: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The pixels where world points land, NaN behind the eye, and whether each is seen."""
        rows = as_rows(points, "points", 3, or_one=True)
        pixels, visible = project(self._resolve(), rows)
        return (pixels[0], visible[0]) if np.shape(points) == (3,) else (pixels, visible)

    def explain(self, pixel: Point, *, skip: int = 0) -> Explanation:
        """A pixel's ray in each space, up to the hit `pick_all(pixel)[skip]`."""
        x, y = as_vector(pixel, "pixel", 2)
        if skip < 0:
            raise ValueError(f"skip must not be negative, but is {skip}")
        context = self._resolve()
        camera = context.view.camera
        ndc, ray = pixel_to_ndc(camera.params, x, y), context.ray_through(x, y)
        if skip:
            hit = next(iter(context.all_hits(ray, camera)[skip:]), None)
        else:
            hit = context.first_hit(ray, camera)
        local = hit.local_ray if hit else None
        return Explanation((x, y), ndc, camera.view_ray(x, y), ray, local, hit)

    def _resolve(self, needs_view: bool = True, leave_surface: bool = False) -> QueryContext:
        return self._source.resolve(self._options, needs_view, leave_surface)

    def _resolve_image(self) -> QueryContext:
        view = self.view
        if view is not None and math.prod(view.size) > MAX_PIXELS:
            width, height = view.size
            raise ValueError(f"size {width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
        return self._resolve()

    def _pick_unmapped(self, pixel: Point) -> tuple[Hit | None, bool]:
        """`pick` without waiting for base faces to be mapped, and whether `face` is final."""
        context = self._resolve()
        ray = context.ray_through(*as_vector(pixel, "pixel", 2))
        for record in context.records_along(ray, first_only=True):
            prototype = context.filtered.prototype_of(record.instance)
            if unmapped := prototype.needs_map("FACE"):
                prototype = prototype._replace(renumbered=False, has_base_mesh=False)
            at = LazyHit(context.filtered, prototype, ray, context.view.camera, record)
            return Hit(at), not unmapped
        return None, True

    def _cast_many(
        self, origins: ArrayLike, directions: ArrayLike, near: ArrayLike | None, far: ArrayLike
    ) -> tuple[QueryContext, WorldRays]:
        starts, aims = as_ray_rows(origins, directions)
        limits = as_range(0.0 if near is None else near, far, len(starts))
        context = self._resolve(needs_view=False, leave_surface=near is None)
        return context, WorldRays(starts, aims, *limits, context.planes)

    def _cover(self, area: ArrayLike | None, every_face: bool, counts: bool = False) -> Coverage:
        context = self._resolve_image()
        return Coverage(context, as_area(area, context.view.size), every_face, counts)
