"""The elements that were picked in Object Mode, as their objects show them."""

from itertools import islice

import gpu
import numpy as np
from bpy.types import Context, Object, ThemeView3D
from gpu.types import GPUBatch

from ...queries.displayed import is_mapped, local_elements, own_prototypes
from ...scene.snapshot.prototypes import Prototype
from ...scene.snapshot.snapshot import Snapshot
from ...selection import picks
from ...selection.stored import StoredMesh
from ..operators.shared import viewport_picker
from .batches import batch_of, draw_lines, draw_points, draw_triangles
from .clipping import Floats, cut_edges, cut_triangles, planes_of
from .world import depth_tested

MAX_OBJECTS = 200  # each costs a draw call from Python, at every mouse move


class PickedShapes:
    """Of one object, in its own space."""

    def __init__(self, snapshot: Snapshot, prototype: Prototype) -> None:
        self.source = _source_of(prototype)
        self.element, self.corners = "FACE", np.empty((0, 3, 3))
        self._batch: tuple[bytes, GPUBatch | None] | None = None
        selection = picks.recall(StoredMesh(prototype.object.data))
        if selection is None:
            return
        self.element = selection.element
        if self.element == "FACE":
            snapshot.map_base_faces([prototype])
            picked = np.append(selection.flags, False)[prototype.base_faces]  # -1 is no face
            geometry = prototype.mesh.geometry
            self.corners = geometry.positions.take(geometry.triangles[picked], axis=0)
        else:
            shown = local_elements(snapshot, prototype, self.element)
            self.corners = shown.segments(selection.flags[shown.indices])

    def draw(self, planes: Floats, theme: ThemeView3D) -> None:
        kind, cut = ("TRIS", cut_triangles) if self.element == "FACE" else ("LINES", cut_edges)
        if self._batch is None or self._batch[0] != planes.tobytes():
            kind = "POINTS" if self.element == "VERT" else kind
            self._batch = planes.tobytes(), batch_of(kind, cut(self.corners, planes))
        if self.element == "FACE":
            draw_triangles(self._batch[1], theme.face_select)
        elif self.element == "EDGE":
            draw_lines(self._batch[1], (*theme.edge_select, 1.0), 3.0)
        else:
            draw_points(self._batch[1], (*theme.vertex_select, 1.0), 7.0)


def objects_with_picks(context: Context) -> set[Object]:
    noted = (each for each in [context.object, *context.selected_objects] if _has_picks(each))
    return set(islice(noted, MAX_OBJECTS + 1))


def shapes_of(
    context: Context, wanted: set[Object], known: dict[int, PickedShapes], waits: bool
) -> tuple[dict[int, PickedShapes], bool]:
    """Unless it `waits`, this leaves out unmapped meshes. It also says whether that is all."""
    shapes, is_final = {}, True
    filtered = viewport_picker(context)._resolve(needs_view=False).filtered
    for prototype in own_prototypes(filtered, wanted):
        uid = prototype.object.session_uid
        if uid in known and known[uid].source == _source_of(prototype):
            shapes[uid] = known[uid]
        elif waits or is_mapped(prototype, picks.element_of(prototype.object.data)):
            shapes[uid] = PickedShapes(filtered.snapshot, prototype)
        else:
            is_final = False
    return shapes, is_final


def draw_shapes(context: Context, shapes: dict[int, PickedShapes]) -> None:
    theme = context.preferences.themes[0].view_3d
    world_planes = planes_of(context)
    with depth_tested("LESS_EQUAL"):
        for target in context.selected_objects:
            if shape := shapes.get(target.session_uid):
                matrix = target.evaluated_get(context.view_layer.depsgraph).matrix_world
                with gpu.matrix.push_pop():
                    gpu.matrix.multiply_matrix(matrix)
                    shape.draw(world_planes @ matrix, theme)


def _has_picks(target: Object | None) -> bool:
    return bool(target and target.select_get() and getattr(target.data, "raypick_picks", ""))


def _source_of(prototype: Prototype) -> tuple[object, ...]:
    mesh = prototype.object.data
    return prototype.mesh, mesh.raypick_picks, mesh.raypick_replaces
