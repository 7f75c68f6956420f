"""Someone at Blender's window. This runs inside Blender; what waits for it is a generator."""

import importlib
import traceback
from contextlib import contextmanager

import bmesh
import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector

ADDON = "bl_ext.user_default.raypick"
PATIENCE = 400  # turns of Blender's event loop


def addon(module=""):
    return importlib.import_module(f"{ADDON}.{module}" if module else ADDON)


def until(condition):
    for _ in range(PATIENCE):
        if condition():
            return
        yield
    raise AssertionError("waited in vain")


@contextmanager
def keymap(preset, select_mouse=None):
    def use(preset, select_mouse):
        bpy.utils.keyconfig_set(bpy.utils.preset_find(preset, "keyconfig"))
        if select_mouse:
            bpy.context.window_manager.keyconfigs.active.preferences.select_mouse = select_mouse

    use(preset, select_mouse)
    try:
        yield
    finally:
        use("Blender", "LEFT")


def selected_faces(target):
    """In Object Mode, those that Tab would show."""
    if target.mode == "OBJECT":
        stored = addon("selection.stored").StoredMesh(target.data)
        if picked := addon("selection.picks").recall(stored):
            return set(stored.flushed(picked, "FACE").nonzero()[0].tolist())
    if target.mode == "EDIT":
        return {face.index for face in bmesh.from_edit_mesh(target.data).faces if face.select}
    return {face.index for face in target.data.polygons if face.select}


def selected_names():
    return {each.name for each in bpy.context.view_layer.objects.selected}


class Artist:
    """Pixels are those of `region`."""

    def __init__(self):
        self.window = bpy.context.window_manager.windows[0]
        self.area = self.viewports()[0]
        self.region = self.area.regions[-1]
        self.position = (0, 0)

    def spare_the_renderer(self):
        """With no graphics card, redrawing takes nearly all of a scenario's time."""
        bpy.context.preferences.system.viewport_aa = "OFF"
        bpy.context.preferences.system.use_overlay_smooth_wire = False
        bpy.context.preferences.view.smooth_view = 0
        self.space.shading.show_object_outline = False
        for name in ("floor", "ortho_grid", "axis_x", "axis_y", "outline_selected"):
            setattr(self.space.overlay, f"show_{name}", False)

    def viewports(self):
        return [area for area in self.window.screen.areas if area.type == "VIEW_3D"]

    @property
    def space(self):
        return self.area.spaces.active

    @property
    def middle(self):
        return self.region.width // 2, self.region.height // 2

    @property
    def empty_spot(self):
        return 150, 60

    def context(self):
        return bpy.context.temp_override(window=self.window, area=self.area, region=self.region)

    def run(self, operator, *arguments, **properties):
        with self.context():
            result = operator(*arguments, **properties)
        yield from self.settle()
        return result

    def settle(self):
        """One turn each for the event, for the timer that it starts, and for the redraw."""
        yield from (None, None, None)
        while addon("ui.state.hover").Hover.current and addon("ui.state.late_imports")._pending:
            yield from (None, None, None)  # a launch's first hover imports between redraws

    def look(self, rotation=(0, 0, 0), distance=8, at=(0, 0, 0), projection="PERSP"):
        view = self.region.data
        view.view_perspective, view.view_rotation = projection, Euler(rotation).to_quaternion()
        view.view_location, view.view_distance = at, distance
        self.area.tag_redraw()
        yield from self.settle()

    def pixel_of(self, point):
        x, y = location_3d_to_region_2d(self.region, self.region.data, Vector(point))
        return int(x), int(y)

    def take_tool(self, name="raypick.pick"):
        yield from self.run(bpy.ops.wm.tool_set_by_id, name=name)

    def tool(self, mode=None):
        with self.context():
            return self.window.workspace.tools.from_space_view3d_mode(mode or bpy.context.mode)

    def setting(self, operator):
        return self.tool().operator_properties(f"view3d.raypick_{operator}")

    def start_modal(self):
        result = yield from self.run(bpy.ops.view3d.raypick, "INVOKE_DEFAULT")
        assert result == {"RUNNING_MODAL"}

    def is_modal_running(self):
        return "VIEW3D_OT_raypick" in [each.bl_idname for each in self.window.modal_operators]

    def send(self, kind, value, *held):
        x, y = self.position
        self.window.event_simulate(kind, value, x=x, y=y, **dict.fromkeys(held, True))

    def move(self, pixel, *held, region=None):
        region = region or self.region
        self.position = (region.x + pixel[0], region.y + pixel[1])
        self.send("MOUSEMOVE", "NOTHING", *held)
        yield from self.settle()

    def press(self, key, *held):
        self.send(key, "PRESS", *held)
        yield
        self.send(key, "RELEASE", *held)
        yield from self.settle()

    def click(self, pixel, *held, button="LEFTMOUSE", region=None):
        yield from self.move(pixel, *held, region=region)
        yield from self.press(button, *held)

    def begin_drag(self, path, *held, button="LEFTMOUSE"):
        for key in held:  # a drag takes its modifiers from the keys' own events
            self.send(f"LEFT_{key.upper()}", "PRESS", *held)
        yield from self.move(path[0], *held)
        self.send(button, "PRESS", *held)
        yield
        for pixel in path[1:]:
            yield from self.move(pixel, *held)

    def drag(self, path, *held, button="LEFTMOUSE"):
        yield from self.begin_drag(path, *held, button=button)
        self.send(button, "RELEASE", *held)
        for key in held:
            self.send(f"LEFT_{key.upper()}", "RELEASE")
        yield from self.settle()

    def gesture(self, path, *held, button="LEFTMOUSE"):
        """A click or a drag in one burst of events, which spares the redraws in between."""
        for key in held:
            self.send(f"LEFT_{key.upper()}", "PRESS", *held)
        for step, (x, y) in enumerate(path):
            self.position = (self.region.x + x, self.region.y + y)
            self.send("MOUSEMOVE", "NOTHING", *held)
            # The move that starts a drag does not reach the operator, so each comes twice.
            self.send(*(("MOUSEMOVE", "NOTHING") if step else (button, "PRESS")), *held)
        self.send(button, "RELEASE", *held)
        for key in held:
            self.send(f"LEFT_{key.upper()}", "RELEASE")
        yield from (None, None)

    def readout(self):
        """What the hover says, or None if nothing is lit."""
        hover = addon("ui.state.hover").Hover.current
        return dict(hover.highlight.rows) if hover and hover.highlight else None

    def last_pick(self):
        last = addon("ui.state.last_pick").LastPick.in_scene(bpy.context)
        return last and last.explanation


def perform(module, names):
    """Run scenarios, each in a new empty file. Gives each one's traceback, or None."""
    failures = {}
    for name in names:
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        yield from (None, None)
        artist = Artist()
        artist.spare_the_renderer()
        try:
            yield from artist.move((0, 0))
            yield from artist.look()
            yield from getattr(importlib.import_module(module), name)(artist)
            failures[name] = None
        except Exception:
            failures[name] = traceback.format_exc()
    return failures
