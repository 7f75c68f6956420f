"""The vertex or edge of a base face that is displayed nearest to a point on it."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .elementwise import dot, scale, subtract, transform_direction
from .numpy_search.batch import expand, rows_of

Indices = NDArray[Any]
MOST_PAIRS = 1 << 14  # of a point and a candidate at a time, which keeps them in the cache


class Polygons(NamedTuple):
    """A mesh's faces as runs of corners. A corner's edge leads to the next corner."""

    positions: NDArray[np.float32]
    starts: Indices  # each face's first corner, and last the number of corners
    corner_vertices: Indices
    corner_edges: Indices


class ElementMap(NamedTuple):
    """For each face, vertex and edge that modifiers made, its index in `base`, or -1."""

    base: Polygons
    faces: Indices
    vertices: Indices
    edges: Indices


class Candidates(NamedTuple):
    """Vertices, or pieces of edges, in groups."""

    group: Indices
    element: Indices
    start: NDArray[np.float32]
    end: NDArray[np.float32]  # for a vertex, the same as `start`


def nearest_elements(
    shown: Polygons,
    mapping: ElementMap | None,
    of_edges: bool,
    faces: Indices,
    points: NDArray[np.float64],
    matrices: NDArray[np.float64],
    instances: Indices,
) -> tuple[Indices, NDArray[np.float64]]:
    """For local points on `faces` that have a base face: the element, and its nearest point.

    Distances are measured in world space, where each point's instance puts it.
    """
    if mapping is None:
        distinct, groups = np.unique(faces, return_inverse=True)
        return _nearest(_corners_of(shown, distinct, of_edges), groups, points, matrices, instances)

    # The candidates are the base face's own elements on the patch that the point lies on.
    base_faces, base_groups = np.unique(mapping.faces[faces], return_inverse=True)
    wanted = np.flatnonzero(np.isin(mapping.faces, base_faces, kind="table"))
    owners = np.searchsorted(base_faces, mapping.faces[wanted])

    def displayed(of_edges: bool) -> tuple[Candidates, Candidates, NDArray[np.bool_], Indices]:
        found = _corners_of(shown, wanted, of_edges)
        own = _corners_of(mapping.base, base_faces, of_edges)
        numbers = (mapping.edges if of_edges else mapping.vertices)[found.element]
        is_own = np.isin(_pairs(owners[found.group], numbers), _pairs(own.group, own.element))
        return found, own, is_own, numbers

    sides, _, on_border, _ = of_sides = displayed(True)
    patches = _patches(len(wanted), sides.group[~on_border], sides.element[~on_border], owners)
    found, own, is_own, numbers = of_sides if of_edges else displayed(False)
    on_patches = found._replace(group=patches[found.group], element=numbers)

    # Where modifiers left a patch none of them, they are taken where the base mesh has them.
    groups = patches[np.searchsorted(wanted, faces)]
    groups = np.where(np.isin(groups, on_patches.group[is_own]), groups, len(wanted) + base_groups)
    columns: Any = zip(on_patches, own._replace(group=own.group + len(wanted)), strict=True)
    candidates = Candidates(*(np.concatenate([a[is_own], b]) for a, b in columns))
    return _nearest(candidates, groups, points, matrices, instances)


def _corners_of(mesh: Polygons, faces: Indices, of_edges: bool) -> Candidates:
    """Grouped by their face's place in `faces`."""
    firsts = mesh.starts[faces]
    sizes = mesh.starts[faces + 1] - firsts
    group, rank = expand(sizes)
    corners = firsts[group] + rank
    start = mesh.positions[mesh.corner_vertices[corners]]
    if not of_edges:
        return Candidates(group, mesh.corner_vertices[corners], start, start)
    following = mesh.corner_vertices[firsts[group] + (rank + 1) % sizes[group]]
    return Candidates(group, mesh.corner_edges[corners], start, mesh.positions[following])


def _pairs(first: Indices, second: Indices) -> NDArray[np.int64]:
    return (first.astype(np.int64) << 32) + second


def _patches(count: int, faces: Indices, edges: Indices, owners: Indices) -> Indices:
    """Label faces alike if they have one owner and these edges connect them.

    Each copy that Array or Mirror makes of a face is so a patch of its own.
    """
    keys = _pairs(owners[faces], edges)
    order = np.argsort(keys)
    shared = np.flatnonzero(np.diff(keys[order]) == 0)
    left, right = faces[order[shared]], faces[order[shared + 1]]
    labels = np.arange(count)
    while (labels[left] != labels[right]).any():
        ends = np.sort([labels[left], labels[right]], axis=0)
        np.minimum.at(labels, ends[1], ends[0])
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return labels


def _nearest(
    candidates: Candidates,
    groups: Indices,
    points: NDArray[np.float64],
    matrices: NDArray[np.float64],
    instances: Indices,
) -> tuple[Indices, NDArray[np.float64]]:
    order = np.argsort(candidates.group, kind="stable")
    sizes = np.bincount(candidates.group)
    firsts, counts = (sizes.cumsum() - sizes)[groups], sizes[groups]
    starts = np.ascontiguousarray(candidates.start[order].T, np.float64)
    spans = candidates.end[order].T - starts
    best, shares = np.empty(len(groups), np.intp), np.zeros(len(groups))
    cuts = np.flatnonzero(np.diff(counts.cumsum(dtype=np.int64) // MOST_PAIRS)) + 1
    for low, high in pairwise([0, *cuts.tolist(), len(groups)]):
        owner, rank = expand(counts[low:high])
        chosen = firsts[low:high][owner] + rank
        matrix = rows_of(matrices, instances[low:high][owner])
        local: Any = points[low:high].T.take(owner, 1) - starts.take(chosen, 1)
        offset, share = transform_direction(matrix, local), np.zeros(len(owner))
        if (local := spans.take(chosen, 1)).any():
            along = transform_direction(matrix, local)
            share = np.clip(dot(offset, along) / np.maximum(dot(along, along), 1e-100), 0, 1)
            offset = subtract(offset, scale(along, share))
        distances = np.fmin(dot(offset, offset), np.inf)  # which NaN loses to
        runs = np.flatnonzero(rank == 0)
        ties = np.flatnonzero(distances == np.minimum.reduceat(distances, runs)[owner])
        nearest = ties[np.searchsorted(ties, runs)]
        best[low:high], shares[low:high] = chosen[nearest], share[nearest]
    return candidates.element[order[best]], (starts.take(best, 1) + shares * spans.take(best, 1)).T
