"""What would make an opened file's geometry wrong: missing linked data and blocked drivers."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import bpy
from bpy.types import ID, FCurve, Object

from ...scene.depsgraph.view_layer import NO_SURFACE
from ...scene.names import name_of
from .dependencies import depended_on

# Data that only colours a surface. What it depends on is of no interest either.
_APPEARANCE = {"MATERIAL", "WORLD", "LIGHT", "LIGHT_PROBE", "IMAGE", "SOUND", "SPEAKER", "PALETTE"}
_APPEARANCE_PATHS = ("color", "pass_index", "dof.", "eevee.", "cycles.", "view_settings.")


def find_fault(scripts_allowed: bool) -> str | None:
    kinds = (each.identifier for each in bpy.data.bl_rna.properties if each.type == "COLLECTION")
    everything = [each for kind in kinds for each in getattr(bpy.data, kind)]
    if not any(_absence(each) or any(_python_drivers(each)) for each in everything):
        return None
    shaping = sorted(
        depended_on([bpy.context.scene], _shapes), key=lambda each: name_of(each, "name_full")
    )
    for each in shaping:
        if absence := _absence(each):
            return absence
    drivers = [(each, curve) for each in shaping for curve in _python_drivers(each)]
    if drivers and not scripts_allowed:
        blocked = _are_blocked([curve for _, curve in drivers])
        for each, curve in compress(drivers, blocked):
            return (
                f"the driver of {name_of(curve, 'data_path')} on {name_of(each)!r} needs the "
                "file's scripts (--run-scripts allows them, if you trust it)"
            )
    return None


def _absence(data: ID) -> str | None:
    if data.is_missing and data.library:  # not the library itself
        kind = data.bl_rna.name.lower()
        return f"the {kind} {name_of(data)!r} is missing from the library {data.library.filepath}"
    if data.id_type == "CACHEFILE" and data.filepath and not data.is_sequence:
        path = Path(bpy.path.abspath(data.filepath, library=data.library))
        return None if path.exists() else f"the geometry cache {data.filepath} is missing"
    return None


def _are_blocked(curves: list[FCurve]) -> list[bool]:
    """Blender tells only by running a driver, and a hidden object's are not run: try copies."""
    probe = bpy.data.objects.new("Ray Pick driver probe", None)
    try:
        copies = probe.animation_data_create().drivers
        for number, curve in enumerate(curves):
            probe[str(number)] = 0.0
            copy = copies.from_existing(src_driver=curve)
            copy.data_path, copy.array_index, copy.driver.is_valid = f'["{number}"]', 0, True
        bpy.context.scene.collection.objects.link(probe)
        bpy.context.evaluated_depsgraph_get()
        return [bpy.app.autoexec_fail and not copy.driver.is_valid for copy in copies]
    finally:
        bpy.data.objects.remove(probe)


def _python_drivers(owner: ID) -> Iterator[FCurve]:
    animation = getattr(owner, "animation_data", None)
    for curve in animation.drivers if animation else ():
        needs_python = curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression
        path = name_of(curve, "data_path")
        if needs_python and not curve.mute and not path.startswith(_APPEARANCE_PATHS):
            yield curve


def _shapes(used: ID, user: ID) -> bool:
    """Does it bear on a surface or a camera?"""
    if used.id_type in _APPEARANCE or getattr(used, "bl_idname", "") == "CompositorNodeTree":
        return False
    if user.id_type == "SCENE" and used.id_type not in ("SCENE", "COLLECTION", "OBJECT", "ACTION"):
        return False
    if isinstance(used, Object) and user.id_type in ("SCENE", "COLLECTION"):
        # A light or a rig matters only if something with a surface follows it.
        return used.is_missing or used.is_instancer or used.type not in NO_SURFACE - {"CAMERA"}
    return True
