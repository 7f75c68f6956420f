"""The arrays of `Hits` that a result can hold, and what each format calls them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:  # --help does not wait for NumPy
    from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, "NDArray[Any]"]

# Every result has these. Rows and EXR files have more that they always hold.
ALWAYS = ("hit", "object_index", "instancer_index", "face")
IN_EVERY_ROW = ("location", "distance")

# For each field, the names of its columns in CSV and JSON, in the order in which they come.
COLUMNS = {
    "location": ("world_x", "world_y", "world_z"),
    "distance": ("distance",),
    "normal": ("normal_x", "normal_y", "normal_z"),
    "depth": ("depth",),
    "uv": ("uv_u", "uv_v"),
    "material_index": ("material_index",),
    "evaluated_face": ("evaluated_face",),
    "triangle": ("triangle",),
    "barycentric": ("barycentric_u", "barycentric_v"),
    "local_location": ("local_x", "local_y", "local_z"),
    "front_facing": ("front_facing",),
    "has_face": ("has_face",),
    "instance_id": tuple(f"instance_id_{level}" for level in range(8)),
    "matrix_world": tuple(f"matrix_{row}{column}" for row in range(4) for column in range(4)),
}

# For each field that an EXR file can hold, its pass and the pass's channels.
PASSES = {
    "object_index": ("Object", "X"),
    "instancer_index": ("Instancer", "X"),
    "face": ("Face", "X"),
    "depth": ("Depth", "Z"),
    "location": ("Position", "XYZ"),
    "normal": ("Normal", "XYZ"),
    "uv": ("UV", "UVA"),
    "distance": ("Distance", "Z"),
    "material_index": ("Material", "X"),
    "evaluated_face": ("EvaluatedFace", "X"),
    "triangle": ("Triangle", "X"),
    "barycentric": ("Barycentric", "UVA"),
    "local_location": ("LocalPosition", "XYZ"),
    "front_facing": ("FrontFacing", "X"),
}

_DEFAULTS = {
    ".csv": ("normal",),
    ".json": ("normal",),
    ".npz": ("all",),
    ".exr": ("depth", "location", "normal", "uv"),
}


def choose_fields(suffix: str, asked: Sequence[str] | None) -> list[str]:
    """The fields to compute for a kind of file."""
    if suffix == ".png":
        if asked:
            raise ValueError("--fields does not apply to a .png preview")
        return [*ALWAYS, "normal"]
    offered = [each for each in (PASSES if suffix == ".exr" else COLUMNS) if each not in ALWAYS]
    wanted = {*(asked or _DEFAULTS[suffix]), *(IN_EVERY_ROW * (suffix in (".csv", ".json")))}
    if unknown := sorted(wanted - {"all", *ALWAYS, *offered}):
        choices = ", ".join(offered)
        raise ValueError(f"--fields: {suffix} has no {unknown[0]!r}; choose all or from {choices}")
    return [*ALWAYS, *(each for each in offered if each in wanted or "all" in wanted)]
