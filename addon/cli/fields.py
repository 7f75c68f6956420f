"""The arrays of `Hits` that a result can hold."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ..results.fields import FIELDS

if TYPE_CHECKING:  # --help does not wait for NumPy
    from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, "NDArray[Any]"]

# Every result has these. Rows and EXR files have more that they always hold.
ALWAYS = ("hit", "object_index", "instancer_index", "face")
IN_EVERY_ROW = ("location", "distance")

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
    held = (name for name, field in FIELDS.items() if field.exr_pass or suffix != ".exr")
    offered = [name for name in held if name not in ALWAYS]
    wanted = {*(asked or _DEFAULTS[suffix]), *(IN_EVERY_ROW * (suffix in (".csv", ".json")))}
    if unknown := sorted(wanted - {"all", *ALWAYS, *offered}):
        choices = ", ".join(offered)
        raise ValueError(f"--fields: {suffix} has no {unknown[0]!r}; choose all or from {choices}")
    return [*ALWAYS, *(each for each in offered if each in wanted or "all" in wanted)]
