"""What can be selected in a viewport, given its cage, X-ray and retopology overlay."""

from functools import cached_property

import numpy as np
from bpy.types import Context, Object
from numpy.typing import NDArray

from ...picker import Picker
from ...queries.areas import Floats
from ...queries.cage import CageSource, cage_is_edit_mesh
from ...queries.context import QueryContext
from ...queries.displayed import cage_elements, displayed_elements, is_mapped, own_prototypes
from ...queries.elements import Elements
from ...queries.projection import project
from ...scene.cameras.viewport import ViewportLocator
from ..operators.shared import viewport_picker


class Selectable:
    """Made anew for each event. In Edit Mode, `on_cage` looks at cages instead of surfaces."""

    def __init__(self, context: Context, on_cage: bool) -> None:
        self._context, self._on_cage = context, on_cage
        self.is_editing = context.mode == "EDIT_MESH"
        self.picker = viewport_picker(context)
        if on_cage:
            self.picker = Picker.from_viewport(context, selectable=True, alpha_threshold=0)
            self.picker._source = CageSource(context, selectable=True)

        space = ViewportLocator(context).find().space
        shading, overlay = space.shading, space.overlay
        if shading.type == "WIREFRAME":
            self.is_xray = shading.show_xray_wireframe
        else:
            self.is_xray = shading.show_xray and (shading.type == "SOLID" or self.is_editing)
        buries = self.is_editing and overlay.show_retopology and not self.is_xray
        self.retopology_offset = overlay.retopology_offset if buries else None

    @classmethod
    def in_order(cls, context: Context) -> list["Selectable"]:
        """Cages come first, as in Blender. Beside them, the modifiers' result can be picked too."""
        edited = context.objects_in_mode if context.mode == "EDIT_MESH" else ()
        has_cages = any(each.modifiers and cage_is_edit_mesh(each) for each in edited)
        return [cls(context, on_cage) for on_cage in (True, False)[not has_cages :]]

    @cached_property
    def query(self) -> QueryContext:
        return self.picker._resolve()

    def goes_by_screen(self, element: str) -> bool:
        """Whether these are found by their places on the screen, not by the surface's pixels."""
        return element in ("VERT", "EDGE") or bool(self.is_xray)

    def elements(self, objects: list[Object], element: str) -> dict[Object, Elements]:
        """Of those objects that show any."""
        cages = [each for each in objects if self._shows_edit_mesh(each)]
        rest = set(objects).difference(cages)
        found = {each: cage_elements(self.query.filtered, each, element) for each in cages}
        return found | displayed_elements(self.query.filtered, rest, element)

    def is_mapped(self, objects: list[Object], element: str) -> bool:
        """Whether `elements` can answer without running modifiers."""
        prototypes = own_prototypes(self.query.filtered, set(objects))
        return all(is_mapped(each, element) for each in prototypes)

    def is_seen(self, points: Floats) -> NDArray[np.bool_]:
        query = self.query
        if self.is_xray:
            nothing = query.query._replace(mask=np.zeros(len(query.filtered.world), bool))
            query = query._replace(query=nothing, in_front=None)
        return project(query, points)[1] & ~self.is_buried(points)

    def is_buried(self, points: Floats) -> NDArray[np.bool_]:
        """Under the retopology overlay, other objects hide what lies deeper than its offset."""
        if self.retopology_offset is None:
            return np.zeros(len(points), bool)
        others = Picker.from_viewport(self._context, exclude=self._context.objects_in_mode)
        camera = self.query.view.camera
        directions = camera.pixel_to_ray(*camera.world_to_pixel(points).T).direction
        lifted = points - self.retopology_offset * np.stack(np.broadcast_arrays(*directions), -1)
        return ~project(others._resolve(), lifted)[1]

    def _shows_edit_mesh(self, target: Object) -> bool:
        is_wanted = target.mode == "EDIT" and (self._on_cage or not target.modifiers)
        return is_wanted and cage_is_edit_mesh(target)
