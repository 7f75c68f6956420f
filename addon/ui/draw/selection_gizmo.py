"""The face selection in Object Mode, where Blender does not show it.

It is a gizmo so that Blender draws it exactly while the tool is active, with no handler.
"""

from itertools import islice
from typing import Any

from bpy.types import Context, Gizmo, GizmoGroup, Mesh, Object

from .. import tool

MAX_OBJECTS = 200  # each costs a draw call from Python, at every mouse move


def _selected_triangles(mesh: Mesh, planes: Any) -> Any:
    """A batch in the mesh's own space, or None. Modifiers hand the selection on to their faces."""
    from ...scene.snapshot.mesh import Triangulation, read_face_attribute, read_positions
    from .batches import batch_of
    from .clipping import cut_triangles

    selected = read_face_attribute(mesh, ".select_poly", "BOOLEAN")
    if selected is None or not selected.any():
        return None
    triangulation = Triangulation(mesh)
    triangles = triangulation.vertices[selected[triangulation.faces]]
    return batch_of("TRIS", cut_triangles(read_positions(mesh).take(triangles, axis=0), planes))


def _has_face_selection(target: Object) -> bool:
    from ...selection.targets import is_read_only

    return target.type == "MESH" and not is_read_only(target.data)


class VIEW3D_GT_raypick_selection(Gizmo):
    bl_idname = "VIEW3D_GT_raypick_selection"

    def setup(self) -> None:
        self._batches: dict[tuple[int, bytes], Any] = {}

    def draw(self, context: Context) -> None:
        import gpu

        from .batches import draw_triangles
        from .clipping import planes_of
        from .world import depth_tested

        color = context.preferences.themes[0].view_3d.face_select
        world_planes = planes_of(context)
        known, self._batches = self._batches, {}
        targets, active = context.selected_objects, context.object
        if active in targets:
            targets.insert(0, targets.pop(targets.index(active)))
        with depth_tested("LESS_EQUAL"):
            for target in islice(filter(_has_face_selection, targets), MAX_OBJECTS):
                evaluated = target.evaluated_get(context.view_layer.depsgraph)
                planes = world_planes @ evaluated.matrix_world
                key = evaluated.data.session_uid, planes.tobytes()  # each evaluation has a new uid
                if key not in known:
                    known[key] = _selected_triangles(evaluated.data, planes)
                self._batches[key] = known[key]
                if known[key]:
                    with gpu.matrix.push_pop():
                        gpu.matrix.multiply_matrix(evaluated.matrix_world)
                        draw_triangles(known[key], color)


class VIEW3D_GGT_raypick_selection(GizmoGroup):
    bl_idname = "VIEW3D_GGT_raypick_selection"
    bl_label = "Ray Pick Selection"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "DEPTH_3D", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        is_shown = context.mode == "OBJECT" and context.space_data.overlay.show_overlays
        return is_shown and tool.is_active(context)

    def setup(self, _context: Context) -> None:
        self.gizmos.new(VIEW3D_GT_raypick_selection.bl_idname).hide_select = True
