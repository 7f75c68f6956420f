import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import scenes


def names(folder="."):
    return sorted(each.name for each in Path(folder).iterdir())


def test_inputs_are_never_written_over(run, save):
    scenes.camera()
    save()
    Path("marks1.csv").write_text("1,2\n")
    Path("link.csv").symlink_to("marks1.csv")
    Path("twin.csv").hardlink_to("marks1.csv")
    for output in ("marks1.csv", "./link.csv", "twin.csv", "marks#.csv"):
        assert "is an input" in run(f"pick --pixels marks1.csv -o {output}").error
    assert Path("marks1.csv").read_text() == "1,2\n"
    assert "is an input" in run("visible scene.blend --save scene.blend").error


def test_skip_existing(run):
    scenes.camera()
    Path("2.csv").write_text("finished")
    assert run("pick --at 1,1 --frames 1-3 -o #.csv --skip-existing").status == 0
    assert names() == ["1.csv", "2.csv", "3.csv"]
    assert Path("2.csv").read_text() == "finished"
    assert run("pick --at 1,1 --frames 1-3 -o #.csv").status == 0
    assert Path("2.csv").read_text().startswith("x,y,frame,hit")


@pytest.mark.parametrize(
    "command",
    [
        "pick --at 48,32 -o out.csv",
        "pick --at 48,32 -o out.json",
        "image --size 4x2 -o out.npz",
        "image --size 4x2 -o out.exr",
        "image --size 4x2 -o out.png",
        "visible --size 4x2 --save out.blend",
    ],
)
@pytest.mark.parametrize("share", [0.1, 0.9999])
def test_a_full_disk_keeps_the_old_file(run_apart, command, share):
    assert run_apart(command).status == 0
    output = Path(command.split()[-1])
    room = int(output.stat().st_size * share)
    output.write_text("old")

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert f"cannot write {output}" in run_apart(command, preexec_fn=leave_little_room).error
    assert (names(), output.read_text()) == ([output.name], "old")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's /dev/full")
def test_a_full_disk_behind_standard_output(run_apart):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in run_apart("pick --at 1,1", stdout=full).error


def test_a_signal_needs_no_input_to_end(start):
    os.mkfifo("marks.csv")
    process = start("pick --pixels marks.csv -o hits.csv")
    with Path("marks.csv").open("w"):  # returns once the command has opened it
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert names() == ["marks.csv"]


def test_a_reader_that_leaves_is_no_error_message(start):
    process = start("pick --at 1,1 --frames 1-100000 -q")
    assert process.stdout.readline().startswith("x,y,frame")
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (141, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_finished_frames(start, number):
    process = start("image --size 4x2 --frames 1-50000 -o ids/#.npz -q")
    while not Path("ids/3.npz").exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert process.stderr.read().splitlines()[-1] == "raypick: stopped; finished files are kept"
    assert len(names("ids")) < 50_000
    for name in names("ids"):
        assert np.load(f"ids/{name}")["frame"] == int(name.removesuffix(".npz"))
