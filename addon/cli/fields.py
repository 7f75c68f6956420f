"""The arrays of `Hits` that a result can hold, and what each format calls them."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ..results.fields import COPIED_FIELDS, FIELDS

if TYPE_CHECKING:  # --help does not wait for NumPy
    from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, "NDArray[Any]"]

ATTRIBUTE = "attr:"

# Every result has these. Rows have more that they always hold.
ALWAYS = ("hit", "object_index", "instancer_index", "face")
_IN_EVERY_ROW = ("location", "distance")

_PASSES = {
    "hit": ("Hit", "X"),
    "object_index": ("Object", "X"),
    "instancer_index": ("Instancer", "X"),
    "instance_index": ("Instance", "X"),
    **{name: field.exr_pass for name, field in FIELDS.items() if field.exr_pass},
}
_OPTIONAL = [name for name in (*FIELDS, "instance_index") if name not in ALWAYS]
_DEFAULTS = {
    **dict.fromkeys((".csv", ".json", ".ply"), ("normal",)),
    ".npz": (*COPIED_FIELDS, "instance_index"),
    ".exr": ("depth", "location", "normal", "uv"),
}


def choose_fields(suffix: str, asked: Sequence[str]) -> list[str]:
    """The fields to compute for a kind of file."""
    if suffix == ".png":
        if asked:
            raise ValueError("--fields does not apply to a .png preview")
        return [*ALWAYS, "normal"]
    offered = [name for name in _OPTIONAL if name in _PASSES or suffix != ".exr"]
    attributes = dict.fromkeys(name for name in asked if name.startswith(ATTRIBUTE))
    wanted = {*(asked or _DEFAULTS[suffix]), *(_IN_EVERY_ROW * (suffix not in (".npz", ".exr")))}
    if unknown := sorted(wanted - {"all", *ALWAYS, *offered, *attributes}):
        choices = ", ".join([*offered, f"{ATTRIBUTE}NAME"])
        raise ValueError(f"--fields: {suffix} has no {unknown[0]!r}; choose all or from {choices}")
    return [*ALWAYS, *(name for name in offered if name in wanted or "all" in wanted), *attributes]


def count_columns(fields: Sequence[str]) -> int:
    """At least."""
    return sum(len(FIELDS[name].columns) if name in FIELDS else 1 for name in fields)


def columns_of(arrays: Arrays) -> Arrays:
    """One column for each component of each field of some rows."""
    columns: Arrays = {}
    for field, values in arrays.items():
        components = values.reshape(len(values), math.prod(values.shape[1:])).T
        if field in FIELDS:
            names = FIELDS[field].columns
        elif len(components) == 1:
            names = (field,)
        else:
            endings = {2: "xy", 3: "xyz", 4: "rgba"}.get(len(components), range(len(components)))
            names = tuple(f"{field}_{ending}" for ending in endings)
        columns.update(zip(names, components, strict=True))
    return columns


def exr_pass(field: str, components: int) -> tuple[str, str]:
    """Its name, and a letter for each channel."""
    if field in _PASSES:
        return _PASSES[field]
    if components > 4:
        raise ValueError(f".exr cannot hold the {components} components of {field}; write .npz")
    return field.replace(".", "_"), ("X", "UVA", "XYZ", "RGBA")[components - 1]
