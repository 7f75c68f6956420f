"""Each file is written on a thread of its own, while the next results are picked."""

from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self

BLOCKS_AHEAD = 2
FILES_AT_ONCE = 3  # one being picked, one being written and one waiting for the disk
_END, _ABANDON, _NOTHING = object(), object(), object()


class _AbandonedError(Exception):
    pass


class WriterThread:
    """What runs there must not touch `bpy`."""

    def __init__(self) -> None:
        # Unlike a Queue, this has no lock that a signal could catch the main thread holding.
        self._items: SimpleQueue[Any] = SimpleQueue()
        self._threads: list[Thread] = []
        self._error: BaseException | None = None
        self._is_cancelled = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        """After an error in picking, the files that were handed over whole are still finished."""
        self._wait(None)
        if self._error and kind is None:
            raise self._error

    def write(self, consume: Callable[[Iterator[Any]], None], blocks: Iterable[Any]) -> None:
        """`blocks` runs here and `consume` there. Returns once the last block is handed over."""
        if len(self._threads) == FILES_AT_ONCE:
            self._threads[0].join()
            del self._threads[0]
        items = self._items = SimpleQueue()
        room: SimpleQueue[None] = SimpleQueue()

        def arrived() -> Iterator[Any]:
            while (block := items.get()) is not _END:
                if block is _ABANDON or self._is_cancelled:
                    raise _AbandonedError
                if block is not _NOTHING:
                    room.put(None)
                    yield block

        def run() -> None:
            try:
                if not self._is_cancelled:
                    consume(arrived())
            except _AbandonedError:
                pass
            except BaseException as error:
                self._error = self._error or error
                room.put(None)

        self._threads.append(Thread(target=run, name="raypick writer", daemon=True))
        self._threads[-1].start()
        for number, block in enumerate(blocks):
            if number >= BLOCKS_AHEAD:
                room.get()
            if self._error:
                raise self._error
            items.put(block)
        items.put(_END)

    def wait_until_idle(self) -> None:
        """Until each file is finished, or has written all that it was handed."""
        self._items.put(_NOTHING)  # which only a file that goes on takes, after its blocks
        for thread in self._threads:
            while thread.is_alive() and not (thread is self._threads[-1] and self._items.empty()):
                thread.join(0.001)

    def cancel(self, seconds: float) -> None:
        """From any thread. Waits that long for each file in work to be given up."""
        self._is_cancelled = True
        self._wait(seconds)

    def _wait(self, seconds: float | None) -> None:
        self._items.put(_ABANDON)
        for thread in filter(Thread.is_alive, self._threads[:]):
            thread.join(seconds)
