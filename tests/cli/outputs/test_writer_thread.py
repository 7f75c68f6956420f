import time
from threading import Event

import pytest

from raypick.cli.outputs.writer_thread import FILES_AT_ONCE, WriterThread


def test_a_file_that_waits_for_the_disk_does_not_hold_up_the_next():
    disk, written = Event(), []

    def slowly(blocks):
        whole = list(blocks)
        assert disk.wait(30)
        written.append(whole)

    with WriterThread() as writer:
        for number in range(FILES_AT_ONCE):
            writer.write(slowly, [number] * 9)
        assert not written
        disk.set()
    assert sorted(written) == [[number] * 9 for number in range(FILES_AT_ONCE)]


@pytest.mark.parametrize("taken", [0, 1, 9])
def test_an_error_in_writing_stops_the_picking(taken):
    picked = []

    def fail(blocks):
        list(zip(range(taken), blocks, strict=False))
        raise OSError("disk full")

    def job():
        with WriterThread() as writer:
            for number in range(20):
                picked.append(number)
                writer.write(list if number else fail, range(9))

    with pytest.raises(OSError, match="disk full"):
        job()
    assert len(picked) <= FILES_AT_ONCE + 1


def test_waiting_until_idle_in_a_file_and_between_files():
    written = []

    def slowly(blocks):
        for block in blocks:
            time.sleep(0.02)
            written.append(block)

    def pick():
        for block in range(3):
            writer.wait_until_idle()
            assert len(written) % 3 == block
            yield block

    with WriterThread() as writer:
        writer.wait_until_idle()
        writer.write(slowly, pick())
        writer.write(slowly, pick())
    assert written == [0, 1, 2] * 2
