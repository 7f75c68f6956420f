"""How the benchmark reports. Nothing here judges a time."""

import shutil

import pytest

from benchmarks import page
from benchmarks.agreement import require
from benchmarks.process import Case, run_apart
from benchmarks.rows import Row
from benchmarks.trial import Peer, Settings, Side, Trial

SETTINGS = Settings(rounds=1, rows="", quick=True, cpu_time=False, profile=False)


def test_answers_that_differ_fail_their_row_and_no_other():
    rows = []
    trial = Trial("cube", SETTINGS, rows.append)
    for work, answer in ("wrong", 1), ("right", 2):
        peer = Peer(lambda: 2, name="peer", compare=lambda a, b: require(a == b, "they differ"))
        trial.time(work, Side(lambda answer=answer: answer), peer)
    wrong, right = rows
    assert "they differ" in wrong.failure
    assert wrong.cells() == ("wrong", "cube", "", "", "", "", "", "failed")
    assert (right.failure, right.peer) == ("", "peer")


@pytest.mark.parametrize(("wait", "reason"), [(240, "no.blend"), (0, "No result after")])
def test_a_case_that_raises_or_hangs_is_a_failed_row(wait, reason, monkeypatch):
    monkeypatch.setattr("benchmarks.process.LONGEST_WAIT", wait)
    (row,) = run_apart(Case("clicks", "first_pick", "no.blend"), SETTINGS)
    assert reason in row.failure


def test_writing_a_group_keeps_the_rest_of_the_page(tmp_path, monkeypatch):
    copy = tmp_path / "page.md"
    shutil.copy(page.PAGE, copy)
    monkeypatch.setattr(page, "PAGE", copy)
    method = copy.read_text("utf-8").partition(page.END)[2]

    page.write_figures("clicks", [Row("Kept", "cube", 1e-3, peer="peer", theirs=3e-3, target=2)])
    page.write_figures("motion", [Row("Replaced", "cube", 1.0)])
    page.write_figures("motion", [Row("New", "cube", 2.0, limit=1.0)])

    rows = {row["Work"]: tuple(row.values()) for row in page.read_figures()}
    assert rows["Kept"] == ("Kept", "cube", "1 ms", "peer", "3 ms", "3x", "2x", "met")
    assert rows["New"] == ("New", "cube", "2 s", "", "", "", "up to 1 s", "missed")
    assert "Replaced" not in rows
    assert copy.read_text("utf-8").partition(page.END)[2] == method
