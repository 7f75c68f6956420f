"""What each kind of modifier does to faces. A kind that is not listed may do anything."""

from collections.abc import Hashable

from bpy.types import Mesh, Modifier, Object

KEEP_FACES = {
    "ARMATURE", "CAST", "CLOTH", "COLLISION", "CORRECTIVE_SMOOTH", "CURVE", "DATA_TRANSFER",
    "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LAPLACIANSMOOTH", "LATTICE", "MESH_CACHE",
    "MESH_DEFORM", "PARTICLE_SYSTEM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY",
    "SURFACE", "SURFACE_DEFORM", "UV_PROJECT", "UV_WARP", "VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX",
    "VERTEX_WEIGHT_PROXIMITY", "WARP", "WAVE", "WEIGHTED_NORMAL",
}  # fmt: skip
COPY_OR_DIVIDE = {"SUBSURF", "MULTIRES", "MIRROR", "ARRAY", "SOLIDIFY", "TRIANGULATE", "EDGE_SPLIT"}


def is_on(modifier: Modifier, render: bool, editing: bool) -> bool:
    if editing:  # then a render, too, runs the viewport's modifiers
        return bool(modifier.show_viewport and modifier.show_in_editmode)
    return bool(modifier.show_render if render else modifier.show_viewport)


def renumbering_modifiers(owner: Object, render: bool, editing: bool) -> list[Modifier]:
    return [m for m in owner.modifiers[:] if m.type not in KEEP_FACES and is_on(m, render, editing)]


def modifier_signature(base: Mesh, renumbering: list[Modifier]) -> Hashable | None:
    """Two meshes with one signature and the same triangles have the same base faces.

    None where that does not follow, as for a Mask that moves along a grid.
    """
    if not all(m.type in COPY_OR_DIVIDE and not _bisects(m) for m in renumbering):
        return None
    return base.attributes.domain_size("FACE"), *(each.type for each in renumbering)


def _bisects(modifier: Modifier) -> bool:
    return modifier.type == "MIRROR" and any(modifier.use_bisect_axis)
