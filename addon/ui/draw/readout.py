"""A hit in words, for the overlay, the sidebar and reports."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

import bpy

if TYPE_CHECKING:
    from ...results.hit import Hit

Readout: TypeAlias = list[tuple[str, str]]

SEPARATOR = ",  "
# By system and by Blender's name, each unit's symbol and size in metres. Largest first.
UNITS = {
    "METRIC": {
        "KILOMETERS": ("km", 1e3),
        "METERS": ("m", 1.0),
        "CENTIMETERS": ("cm", 1e-2),
        "MILLIMETERS": ("mm", 1e-3),
        "MICROMETERS": ("µm", 1e-6),
    },
    "IMPERIAL": {
        "MILES": ("mi", 1609.344),
        "FEET": ("ft", 0.3048),
        "INCHES": ("in", 0.0254),
        "THOU": ("thou", 2.54e-5),
    },
}


def numbers(values: Iterable[float], decimals: int = 3) -> str:
    return SEPARATOR.join(f"{value:z.{decimals}f}" for value in values)


def lengths(values: Iterable[float], form: str = "{}") -> str:
    """In the scene's unit, with more decimals for what is small in it."""
    settings, values = bpy.context.scene.unit_settings, list(values)
    symbol, factor, largest = "", 1.0, max(map(abs, values))
    if units := UNITS.get(settings.system):
        fitting = [each for each in units.values() if each[1] <= largest * settings.scale_length]
        symbol, size = units.get(settings.length_unit) or [*fitting, *[*units.values()][-1:]][0]
        factor = settings.scale_length / size
    decimals = 2 - math.floor(math.log10(largest * factor)) if largest * factor > 1e-6 else 0
    text = form.format(numbers((each * factor for each in values), max(decimals, 3)))
    return f"{text} {symbol}".rstrip()


def measures_of(hit: "Hit") -> Readout:
    rows = [("Location", lengths(hit.location)), ("Distance", lengths([hit.distance]))]
    if hit.uv is not None:
        rows.append(("UV", numbers(hit.uv)))
    if hit.material_name is not None:
        rows.append(("Material", hit.material_name))
    return rows


def sentence_of(hit: "Hit") -> str:
    face = "no face" if hit.face is None else f"face {hit.face}"
    if hit.element is not None:
        face = f"{hit.kind.lower()} {hit.element}"
    point = lengths(hit.location, "({})").replace(SEPARATOR, ", ")
    return f"{hit.object_name}, {face}, point {point}, distance {lengths([hit.distance])}"
