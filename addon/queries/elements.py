"""Vertices, edges and face centres, found by where they are on the screen."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from bpy.types import Mesh, Object
from numpy.typing import NDArray

from ..core.cameras.view import View
from ..core.dispatch import FEW_RAYS
from ..core.numpy_search.batch import Indices, expand
from ..scene.snapshot.mesh import read, read_positions
from .areas import Area, Floats

SeenTest: TypeAlias = Callable[[Floats], NDArray[np.bool_]]  # of world points

MOST_CANDIDATES = 32  # near a cursor, whose visibility is tested
EDGE_STEP = 2.0  # pixels between the points at which an edge is tested against an area


class Elements:
    """Each is a segment between two of `points`: for a vertex or a face's centre, of no length."""

    def __init__(self, points: Floats, ends: NDArray[np.integer], indices: NDArray[np.integer]):
        """`indices` are those of the base mesh, and recur where modifiers divide or copy."""
        self.points, self.ends, self.indices = points, ends, indices
        self._projected: tuple[View, Floats] | None = None

    @classmethod
    def of(cls, mesh: Mesh, element: str, base: NDArray[np.integer] | None = None) -> "Elements":
        """In the mesh's space. `base` has each element's base index, or -1 to leave it out."""
        points = read_positions(mesh).astype(np.float64) if mesh.vertices else np.empty((0, 3))
        if element == "FACE" and mesh.polygons:
            points = read(mesh.polygons, "center", np.float32, 3).astype(np.float64)
        if element == "EDGE" and mesh.edges:
            ends = read(mesh.attributes[".edge_verts"].data, "value", np.int32, 2)
        else:
            count = len(mesh.vertices if element == "VERT" else mesh.polygons)
            ends = np.arange(count, dtype=np.int32).repeat(2).reshape(-1, 2)
        indices = np.arange(len(ends)) if base is None else base
        kept = indices >= 0
        if hidden := mesh.attributes.get(f".hide_{element.lower().replace('face', 'poly')}"):
            kept &= ~read(hidden.data, "value", bool)
        return cls(points, ends[kept], indices[kept])

    def placed(self, matrix: Floats) -> "Elements":
        return Elements(self.points @ matrix[:3, :3].T + matrix[:3, 3], self.ends, self.indices)

    def segments(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Floats:
        return self.points[self.ends[rows]]

    def pixels(self, view: View) -> Floats:
        if self._projected is None or self._projected[0] is not view:
            self._projected = view, view.camera.world_to_pixel(self.points)
        return self._projected[1]

    def near_rectangle(self, view: View, low: Floats, high: Floats) -> Indices:
        """The rows with both ends on the screen's plane, and not both to one side of this."""
        x, y = self.pixels(view).T
        sides = np.isnan(x).view(np.uint8) << 4
        for bit, is_aside in enumerate((x < low[0], x > high[0], y < low[1], y > high[1])):
            sides |= is_aside.view(np.uint8) << bit
        first, second = sides.take(self.ends.T)
        return np.flatnonzero((first & second == 0) & (first | second < 16))


class Nearest(NamedTuple):
    object: Object
    element: int
    segments: Floats


def nearest(
    shown: Mapping[Object, Elements], view: View, pixel: Floats, reach: float, is_seen: SeenTest
) -> Nearest | None:
    """Of those within `reach` pixels. Of two in one place on the screen, the one in front."""
    candidates = []
    for target, elements in shown.items():
        rows = elements.near_rectangle(view, pixel - reach, pixel + reach)
        start, end = elements.pixels(view)[elements.ends[rows].T]
        along = end - start
        share = ((pixel - start) * along).sum(1) / np.maximum((along**2).sum(1), 1e-12)
        share = share.clip(0, 1)[:, None]
        distances = np.linalg.norm(start + share * along - pixel, axis=1).round(2)
        best = np.argsort(distances)[:MOST_CANDIDATES]
        best = best[distances[best] <= reach]
        points = _between(elements.segments(rows[best]), share[best])
        depths = -(points @ np.array(view.view_matrix)[2, :3])
        for place, point, depth in zip(best, points, depths, strict=True):
            candidates.append((distances[place], depth, point, target, rows[place]))
    candidates = sorted(candidates, key=lambda each: each[:2])[:MOST_CANDIDATES]

    for first in range(0, len(candidates), FEW_RAYS):
        some = candidates[first : first + FEW_RAYS]
        for place in np.flatnonzero(is_seen(np.array([each[2] for each in some]))):
            target, row = some[place][3:]
            elements = shown[target]
            index = elements.indices[row]
            return Nearest(target, int(index), elements.segments(elements.indices == index))
    return None


def inside(
    shown: Mapping[Object, Elements], view: View, area: Area, is_seen: SeenTest, touching: bool
) -> dict[Object, Indices]:
    """As in Blender, edges that only touch the area count if asked, or if none is inside it."""
    for samples_of in (_samples_of_whole, _samples_of_touching)[touching:] if shown else ():
        samples = [samples_of(elements, view, area) for elements in shown.values()]
        seen = is_seen(np.concatenate([points for _, points in samples]))
        if seen.any():
            pieces = np.split(seen, np.cumsum([len(rows) for rows, _ in samples])[:-1])
            return {
                target: np.unique(shown[target].indices[rows[piece]]).astype(np.intp)
                for target, (rows, _), piece in zip(shown, samples, pieces, strict=True)
                if piece.any()
            }
    return {}


def _samples_of_whole(elements: Elements, view: View, area: Area) -> tuple[Indices, Floats]:
    """Rows with both ends inside, and world points on them of which one must be seen."""
    rows = np.flatnonzero(area.contains(*elements.pixels(view).T)[elements.ends].all(axis=1))
    is_edge = elements.ends[rows, 0] != elements.ends[rows, 1]
    return _spread(elements, rows, np.where(is_edge, 3, 1))


def _samples_of_touching(elements: Elements, view: View, area: Area) -> tuple[Indices, Floats]:
    rows = elements.near_rectangle(view, area.low, area.high)
    start, end = elements.pixels(view)[elements.ends[rows].T]
    lengths = np.linalg.norm(end - start, axis=1).clip(max=sum(view.size))
    rows, points = _spread(elements, rows, (lengths / EDGE_STEP).astype(np.intp) + 1)
    is_inside = area.contains(*view.camera.world_to_pixel(points).T)
    return rows[is_inside], points[is_inside]


def _spread(elements: Elements, rows: Indices, counts: Indices) -> tuple[Indices, Floats]:
    """So many points evenly along each row's segment, and the row of each."""
    owners, steps = expand(counts)
    rows, shares = rows[owners], (steps + 0.5) / counts[owners]
    return rows, _between(elements.segments(rows), shares[:, None])


def _between(segments: Floats, shares: Floats) -> Floats:
    return segments[:, 0] + shares * (segments[:, 1] - segments[:, 0])
