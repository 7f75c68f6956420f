"""What is measured, and on which scenes."""

from typing import NamedTuple

MODELS = "models"  # stands for each file that the run was given
SCENES = ("cube", "scan", "room", "objects", "parts", "instances", MODELS)


class Group(NamedTuple):
    title: str
    cases: dict[str, tuple[str, ...]]  # the functions of the group's module, and their scenes


GROUPS = {
    "clicks": Group(
        "Single picks",
        {
            "startup_cube": ("cube",),
            "first_pick": ("scan", "room", MODELS),
            "repeated_picks": ("objects", "parts", "instances"),
        },
    ),
    "batches": Group(
        "Images and scattered rays",
        {
            "against_embree": ("scan", "room", "objects", "parts", MODELS),
        },
    ),
    "viewport": Group("The viewport tool", {"mouse": ("scan", "room", "objects", "instances")}),
    "queries": Group(
        "The rest of the API",
        {
            "queries": ("cube", "scan", "objects"),
            "fields": ("scan", "objects"),
            "modifiers": ("scan",),
        },
    ),
    "commands": Group(
        "The command line",
        {"each_command": ("cube", "scan"), "pixel_table": ("scan",), "ray_table": ("scan",)},
    ),
    "startup": Group(
        "Starting up, and doing without Numba",
        {
            "first_calls": ("cube",),
            "without_numba": ("cube", "scan", "room"),
        },
    ),
    "memory": Group(
        "Memory", {"per_triangle": ("scan", "room", MODELS), "per_instance": ("instances",)}
    ),
    "scaling": Group("Ten times the size", {"triangles": ("scan",), "pixels": ("scan",)}),
}
DEFAULT_GROUPS = [name for name in GROUPS if name != "scaling"]
CASES = [case for group in GROUPS.values() for case in group.cases]
