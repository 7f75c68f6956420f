"""Saying where in a file a fault is."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def located(place: object) -> Iterator[None]:
    """Whatever a bad value raises becomes a ValueError that starts with the place."""
    try:
        yield
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{place}: {error}") from None
