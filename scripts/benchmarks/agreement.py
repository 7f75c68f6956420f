"""Whether two sets of answers are the same, as far as a float32 peer can tell."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .trial import MismatchError

# Rounding sends a ray that passes an edge closely to the face next door, or past an outline.
MOST_OTHER_FACES = 2e-3
MOST_OTHER_DISTANCES = 2e-4


class Answers(NamedTuple):
    """One row for each ray. A miss has an infinite distance and face -1."""

    distance: NDArray[Any]
    face: NDArray[Any]

    def at(self, rows: Any) -> "Answers":
        return Answers(self.distance[rows], self.face[rows])


def answers_of(hits: Any) -> Answers:
    """Reading these two fields is part of the work that is timed."""
    return Answers(hits.distance.ravel(), hits.face.ravel())


def answers_of_each(hits: Iterable[Any]) -> Answers:
    pairs = [(hit.distance, hit.face) if hit else (np.inf, -1) for hit in hits]
    distances, faces = zip(*pairs, strict=True)
    return Answers(np.array(distances), np.array(faces))


def image_of(picker: Any, fields: Iterable[str] = Answers._fields) -> Any:
    """The Hits of a whole image, with these arrays computed."""
    hits = picker.pick_image()
    for name in fields:
        getattr(hits, name)
    return hits


def compare(ours: Answers, theirs: Answers, tolerance: float, with_faces: bool = True) -> None:
    compare_values("distance", ours.distance, theirs.distance, tolerance)
    if with_faces:
        compare_faces(ours.face, theirs.face)


def compare_faces(ours: NDArray[Any], theirs: NDArray[Any]) -> None:
    require((theirs >= 0).any(), "no ray hits anything")
    _require_few("face", ours != theirs, MOST_OTHER_FACES)


def compare_flags(ours: NDArray[Any], theirs: NDArray[Any]) -> None:
    require(theirs.any(), "no ray hits anything")
    _require_few("whether they hit", ours != theirs, MOST_OTHER_DISTANCES)


def compare_fields(hits: Any, theirs: dict[str, NDArray[Any]], tolerance: float) -> None:
    for name in ("distance", "depth", "location"):
        compare_values(name, getattr(hits, name), theirs[name], tolerance)
    # These jump from one triangle to the next, and float32 is coarse within a small one.
    for name in ("normal", "barycentric"):
        compare_values(name, getattr(hits, name), theirs[name], 0.02, MOST_OTHER_FACES)


def compare_values(
    name: str, ours: Any, theirs: Any, tolerance: float, share: float = MOST_OTHER_DISTANCES
) -> None:
    _require_few(name, ~np.isclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True), share)


def _require_few(name: str, differ: NDArray[np.bool_], share: float) -> None:
    different = np.count_nonzero(differ)
    require(different <= share * differ.size, f"{different:,} of {differ.size:,} differ in {name}")


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise MismatchError(complaint)
