"""One ray at each stage of the pipeline."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..core.pipeline import Ray
from .hit import Hit


@dataclass(frozen=True, repr=False)
class Explanation:
    """Prints as a table. `local` and `hit` are None for a miss."""

    pixel: tuple[float, float]
    ndc: tuple[float, float]
    view: Ray
    world: Ray
    local: Ray | None
    hit: Hit | None

    def __repr__(self) -> str:
        rows = [("space", "point or origin", "direction")]
        rows += [("pixel", _numbers(self.pixel), ""), ("NDC", _numbers(self.ndc), "")]
        for name, ray in (("view", self.view), ("world", self.world), ("local", self.local)):
            if ray is not None:
                rows.append((name, _numbers(ray.origin), _numbers(ray.direction)))
        width = max(len(row[1]) for row in rows)
        lines = [
            f"{name:7}{point:{width}}  {direction}".rstrip() for name, point, direction in rows
        ]
        if (hit := self.hit) is None:
            return "\n".join([*lines, "miss"])
        if hit.barycentric is None:
            what = f"{hit.object_name!r}, {hit.kind.lower()} {hit.element}"
            return "\n".join([*lines, f"{'hit':7}t = {hit.distance:.6g}", f"{'':7}{what}"])
        u, v = hit.barycentric
        lines.append(f"{'hit':7}u = {u:.6g}, v = {v:.6g}, t = {hit.distance:.6g}")
        lines.append(f"{'':7}{hit.object_name!r}, face {hit.face}, triangle {hit.triangle}")
        return "\n".join(lines)


def _numbers(values: Iterable[float]) -> str:
    return "(" + ", ".join(f"{value + 0.0:.6g}" for value in values) + ")"
