"""What is measured, and on which scenes."""

from typing import NamedTuple

MODELS = "models"  # stands for each file that the run was given


class Group(NamedTuple):
    title: str
    cases: dict[str, tuple[str, ...]]  # the functions of the group's module, and their scenes


GROUPS = {
    "batches": Group(
        "Images and scattered rays",
        {"against_embree": ("scan", "room", "materials", "objects", "parts", MODELS)},
    ),
    "clicks": Group(
        "Single picks",
        {
            "startup_cube": ("cube",),
            "first_pick": ("scan", "room", MODELS),
            "cast_loop": ("scan",),
            "repeated_picks": ("objects", "instances"),
        },
    ),
    "motion": Group(
        "Scenes that move",
        {
            "moving_camera": ("subdivided",),
            "moving_object": ("objects",),
            "moving_instancer": ("instances", "children", "particles"),
            "moving_crowd": ("objects",),
        },
    ),
    "detail": Group(
        "Cut-outs, points and hair", {"cut_outs": ("cards",), "primitives": ("points", "hairs")}
    ),
    "cameras": Group("Real cameras", {"lenses": ("scan",), "many_cameras": ("scan",)}),
    "queries": Group(
        "The rest of the API",
        {
            "after_an_image": ("scan",),
            "visible_instances": ("instances",),
            "exclusion": ("instances",),
        },
    ),
    "viewport": Group(
        "The viewport tool",
        {
            "mouse": ("scan", "subdivided", "objects", "instances"),
            "box_without_numba": ("scan", "room", "objects", "instances"),
        },
    ),
    "commands": Group(
        "The command line",
        {
            "animation": ("character",),
            "each_command": ("scan",),
            "large_image": ("scan",),
            "pixel_table": ("scan",),
            "ray_table": ("scan",),
        },
    ),
    "startup": Group(
        "Starting up, and doing without Numba",
        {"first_calls": ("cube",), "without_numba": ("scan", "room")},
    ),
    "memory": Group(
        "Memory", {"per_triangle": ("scan", "room", MODELS), "per_instance": ("instances",)}
    ),
    "scaling": Group(
        "Larger sizes",
        {
            "triangles": ("scan",),
            "pixels": ("scan",),
            "base_faces": ("parts",),
            "hidden_objects": ("parts",),
            "too_many_instances": ("instances",),
        },
    ),
}
DEFAULT_GROUPS = [name for name in GROUPS if name != "scaling"]
CASES = {case: scenes for group in GROUPS.values() for case, scenes in group.cases.items()}
SCENES = sorted(set().union(*CASES.values()))
