"""A pick from inside a handler is right or says why it cannot be made. It never crashes.

Each runs in a process of its own, by this file's last line, so that a crash is a failed test.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bpy
import pytest

import scenes
from raypick import Picker
from raypick.scene.snapshot.snapshot import Snapshot

MUST_WORK = {"frame_change_post", "depsgraph_update_post", "load_post", "undo_post", "save_pre"}


def animate(folder):
    for frame in 2, 3:
        bpy.context.scene.frame_set(frame)


def edit(folder):
    for height in 0.5, 1:
        bpy.data.objects["Cube"].scale.z = height
        bpy.context.view_layer.update()


def undo(folder):
    for height in 0.5, 1:
        bpy.data.objects["Cube"].scale.z = height
        bpy.ops.ed.undo_push()
    bpy.ops.ed.undo(), bpy.ops.ed.redo()


def save_and_load(folder):
    bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/scene.blend")
    bpy.ops.wm.open_mainfile(filepath=f"{folder}/scene.blend")


def render(folder):
    scene = scenes.configure(bpy.context.scene, frame_end=2)
    scenes.configure(scene.render, engine="CYCLES", filepath=f"{folder}/frame")
    scenes.configure(scene.cycles, samples=1, use_denoising=False)
    bpy.ops.render.render(animation=True)
    assert len(list(Path(folder).glob("frame*.png"))) == 2


def drive(folder):
    """A driver picks in the middle of an evaluation."""
    bpy.context.preferences.filepaths.use_scripts_auto_execute = True
    pick = bpy.app.handlers.save_pre[-1]
    bpy.app.driver_namespace["pick"] = lambda: pick(name="driver") or 0.0
    scenes.add("Driven").driver_add("location", 0).driver.expression = "pick() * frame"
    animate(folder)
    bpy.data.objects.remove(bpy.data.objects["Driven"])


def run(trigger, folder):
    """Writes, for each pick, the handler, whether of a render, and the error in height or why."""
    scenes.empty_scene(), scenes.camera_above()
    scenes.keyframe(cube := scenes.cube(), "location", {1: (0, 0, 0), 2: (0, 0, 1), 3: (0, 0, 2)})
    scenes.modify(cube, "SUBSURF", subdivision_type="SIMPLE")
    bpy.context.scene.frame_set(1)
    outcomes, pickers = [], {render: Picker.from_camera(render=render) for render in (False, True)}

    def pick_in(name):
        for render, picker in pickers.items():
            try:
                hit = picker.pick(scenes.CENTRE)
                height = bpy.context.scene.frame_current - 1 + bpy.data.objects["Cube"].scale.z
                outcome = "right" if hit.face == scenes.TOP else repr(hit)
                if (
                    name not in ("frame_change_pre", "driver")
                    and abs(hit.location.z - height) > 1e-4
                ):
                    outcome = f"height {hit.location.z}, not {height}"
            except RuntimeError as error:
                outcome = "refused" if len(str(error)) > 20 else repr(error)
            except Exception as error:
                outcome = repr(error)
            outcomes.append((name, render, outcome))

    lists = {name: getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)}
    lists = {name: each for name, each in lists.items() if isinstance(each, list)}
    pick_in("before")
    for name, each in lists.items():
        each.append(bpy.app.handlers.persistent(lambda *_, name=name: pick_in(name)))
    globals()[trigger](folder)
    for each in lists.values():
        each[:] = [function for function in each if function.__module__ != __name__]
    pick_in("after")
    scenes.empty_scene()  # the bpy 4.5 module hangs at exit after a Python driver has run
    Path(folder, "outcomes.json").write_text(json.dumps(outcomes))


@pytest.mark.parametrize("trigger", ["animate", "drive", "edit", "undo", "save_and_load", "render"])
def test_pick_inside_handlers(trigger, tmp_path):
    start = f"import runpy; runpy.run_path({__file__!r}, run_name='__main__')"
    command = [sys.executable, "-c", start, trigger, tmp_path]
    subprocess.run(command, cwd=Path(scenes.__file__).parent, check=True, timeout=45)
    outcomes = json.loads((tmp_path / "outcomes.json").read_text())
    must_work = {"before", "after"} | (set() if trigger == "render" else MUST_WORK)
    assert 4 < len(outcomes) < 400
    assert [
        (name, render, outcome)
        for name, render, outcome in outcomes
        if outcome != "right" and (outcome != "refused" or name in must_work)
    ] == []


@pytest.mark.parametrize("edit", ["cube.location.x = 1", "blinking.update_tag(refresh={'TIME'})"])
def test_a_handler_edits_as_the_scene_changes_and_visibility_is_animated(edit):
    script = f"""if True:
        import os, bpy, raypick, scenes
        scenes.empty_scene()
        cube, blinking, pending = scenes.cube(), scenes.sphere(location=(9, 9, 0)), [True]
        scenes.keyframe(blinking, "hide_viewport", {{1: False, 3: True}})
        scenes.down(raypick.Picker())
        def handler(*_):
            if pending and pending.pop():
                {edit}
        bpy.app.handlers.depsgraph_update_post.append(handler)
        cube.select_set(True)
        bpy.context.view_layer.update()
        bpy.context.scene.frame_set(4)
        os._exit(bool(pending) or raypick.Picker().cast((9, 9, 9), (0, 0, -1)) is not None)
    """
    subprocess.run([sys.executable, "-c", script], cwd=Path(scenes.__file__).parent, check=True)


@pytest.mark.parametrize(
    ("caller", "mode"),
    [("viewport", "EDIT"), ("viewport", "OBJECT"), ("header", "EDIT"), ("header", "OBJECT")]
    + [(caller, "OBJECT") for caller in ("playback", "render")],
)
def test_pick_while_a_window_is_at_work(blender, caller, mode):
    script = Path(__file__).parents[1] / "in_a_window.py"
    outcomes, left = blender.call(
        script, "pick_inside", window=(640, 480), caller=caller, mode=mode
    )
    assert outcomes
    assert [each for each in outcomes if each != 0 and "RuntimeError" not in str(each)] == []
    assert outcomes == [0] or caller != "playback"
    assert left == [0, 0, 0]


def test_an_update_on_a_render_s_thread_does_not_outdate_a_pick_in_progress(monkeypatch):
    scenes.modify(scenes.cube(), "SUBSURF")
    map_base_faces = Snapshot.map_base_faces

    def as_the_render_begins_its_frame(snapshot, prototypes):
        for hook in bpy.app.handlers.frame_change_pre[:]:
            with ThreadPoolExecutor(1) as render_thread:
                render_thread.submit(hook, bpy.context.scene, None).result()
        map_base_faces(snapshot, prototypes)

    monkeypatch.setattr(Snapshot, "map_base_faces", as_the_render_begins_its_frame)
    assert scenes.down(Picker()).face == scenes.TOP


def test_weights_are_read_while_a_window_draws(blender):
    script = Path(__file__).parents[1] / "in_a_window.py"
    assert blender.call(script, "weight_while_drawing", window=(640, 480)) == [0.5]


if __name__ == "__main__":
    run(*sys.argv[1:])
