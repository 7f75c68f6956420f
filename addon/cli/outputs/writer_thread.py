"""Files are written on a thread of their own, while the next results are picked."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

Block = TypeVar("Block")

BLOCKS_AHEAD = 2
_END, _ABANDON = object(), object()


class _AbandonedError(Exception):
    pass


class WriterThread:
    """What runs there must not touch `bpy`."""

    def __init__(self) -> None:
        # Unlike a Queue, these have no lock that a signal could catch the main thread holding.
        self._items: SimpleQueue[Any] = SimpleQueue()
        self._room: SimpleQueue[None] = SimpleQueue()
        for _ in range(BLOCKS_AHEAD):
            self._room.put(None)
        self._thread = Thread(target=self._run, name="raypick writer", daemon=True)
        self._error: BaseException | None = None
        self._is_cancelled = False

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        """After an error in picking, the files that were handed over whole are still finished."""
        self._items.put(_ABANDON)
        self._thread.join()
        if self._error and kind is None:
            raise self._error

    def write(
        self, consume: Callable[[Iterator[Block], ExitStack], None], blocks: Iterable[Block]
    ) -> None:
        """`blocks` runs here and `consume` there. Returns once the last block is handed over.

        What `consume` leaves on its stack, such as waiting for the disk, overlaps the next file.
        """
        self._items.put(consume)
        for block in blocks:
            self._room.get()
            if self._error:
                raise self._error
            self._items.put(block)
        self._items.put(_END)

    def cancel(self, seconds: float) -> None:
        """From any thread. Waits that long for the file in work to be given up."""
        self._is_cancelled = True
        self._items.put(_ABANDON)
        if self._thread.is_alive():
            self._thread.join(seconds)

    def _run(self) -> None:
        closing: Future[None] = Future()
        closing.set_result(None)
        try:
            with ThreadPoolExecutor(1) as pool, suppress(_AbandonedError):
                while True:
                    with ExitStack() as stack:
                        self._take()(self._blocks(), stack)
                        closing.result()
                        closing = pool.submit(stack.pop_all().close)
            closing.result()
        except BaseException as error:
            self._error = error
            self._room.put(None)

    def _blocks(self) -> Iterator[Any]:
        while (block := self._take()) is not _END:
            self._room.put(None)
            yield block

    def _take(self) -> Any:
        item = self._items.get()
        if item is _ABANDON or self._is_cancelled:
            raise _AbandonedError
        return item
