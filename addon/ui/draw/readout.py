"""A hit in words, for the overlay, the sidebar and reports."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from ...results.hit import Hit

Readout: TypeAlias = list[tuple[str, str]]


def numbers(values: Iterable[float], decimals: int = 3) -> str:
    return ",  ".join(f"{value:z.{decimals}f}" for value in values)


def rows_of(hit: "Hit") -> Readout:
    rows = [("Object", hit.object_name)]
    if hit.instancer_name is not None:
        rows.append(("Instancer", hit.instancer_name))
    rows += [
        ("Face", "None" if hit.face is None else str(hit.face)),
        ("Point", numbers(hit.location)),
        ("Distance", numbers([hit.distance])),
    ]
    if hit.uv is not None:
        rows.append(("UV", numbers(hit.uv)))
    if hit.material_name is not None:
        rows.append(("Material", hit.material_name))
    return rows


def sentence_of(hit: "Hit") -> str:
    face = "no face" if hit.face is None else f"face {hit.face}"
    return (
        f"{hit.object_name}, {face}, point ({numbers(hit.location)}), "
        f"distance {hit.distance:.3f}, (u, v) ({numbers(hit.barycentric)})"
    ).replace(",  ", ", ")
