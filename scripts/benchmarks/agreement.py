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


def compare(ours: Answers, theirs: Answers, tolerance: float, with_faces: bool = True) -> None:
    rays = len(ours.distance)
    near = np.isclose(ours.distance, theirs.distance, rtol=0, atol=tolerance)
    differences = {"distance": (np.count_nonzero(~near), MOST_OTHER_DISTANCES)}
    if with_faces:
        differences["face"] = np.count_nonzero(ours.face != theirs.face), MOST_OTHER_FACES
    for name, (different, share) in differences.items():
        require(different <= share * rays, f"{different:,} of {rays:,} rays differ in {name}")


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise MismatchError(complaint)
