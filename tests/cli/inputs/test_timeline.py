from pathlib import Path

import bpy
import pytest

import scenes


@pytest.mark.parametrize("kind", ["cloth", "rigid body"])
def test_a_simulation_is_the_same_however_frames_are_shared_out(run, save, kind):
    falling = scenes.grid()
    if kind == "cloth":
        scenes.modify(falling, "CLOTH")
    else:
        scenes.enter("OBJECT", falling)
        bpy.ops.rigidbody.object_add()
    save()
    scenes.play(12)
    evaluated = falling.evaluated_get(bpy.context.evaluated_depsgraph_get())
    height = (evaluated.matrix_world @ evaluated.data.vertices[0].co).z
    assert height < -0.3

    Path("rays.csv").write_text("0.1,0.2,10,0,0,-1\n")
    for frames in ("12", "3-12x3"):
        last = run(f"cast scene.blend --rays rays.csv --frames {frames}").rows[-1]
        assert float(last["world_z"]) == pytest.approx(height, abs=1e-3)
