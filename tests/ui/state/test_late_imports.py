"""The hover's imports can be spread over several steps."""

from raypick.ui.state import late_imports


def test_a_step_ends_when_its_time_is_up(monkeypatch):
    names = ["...picker", ".highlight"]
    monkeypatch.setattr(late_imports, "_pending", names)
    monkeypatch.setattr(late_imports, "STEP", -1)
    assert [late_imports.import_a_step() for _ in range(3)] == [False, False, True]
    assert not names
