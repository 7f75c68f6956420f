"""Instances as arrays, relative to their instancer, and how nesting multiplies them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Mesh, Object

from .instances import ID_LEVELS, UNUSED_LEVEL
from .mesh import Indices
from .transforms import IDENTITY, Chain, Transforms

FIRST = np.zeros(1, np.int32)


class Block(NamedTuple):
    """Instances that are nested alike. A transform or an id with one entry stands for all."""

    sources: Sequence[Object | Mesh]  # evaluated
    source_index: Indices = FIRST
    transforms: tuple[Transforms, ...] = ()  # outermost first
    ids: tuple[Indices, ...] = ()  # innermost first; none for an object's own surface

    def within(self, transforms: Transforms, *ids: Indices) -> "Block":
        """All of it at each of these transforms."""
        size, times = len(self.source_index), transforms.shape[2]

        def outer(array: Any) -> Any:
            return array.repeat(size, axis=-1) if size != 1 and array.shape[-1] > 1 else array

        def inner(array: Any) -> Any:
            return np.tile(array, times) if array.shape[-1] > 1 else array

        chain = tuple(map(inner, self.transforms))
        if not np.array_equal(transforms, IDENTITY):
            chain = outer(transforms), *chain
        levels = *map(inner, self.ids), *map(outer, ids)
        return Block(self.sources, np.tile(self.source_index, times), chain, levels)


class Layout(NamedTuple):
    """Blocks end to end, with each source once."""

    sources: list[Object | Mesh]
    source_index: Indices
    ids: Indices
    chains: tuple[Chain, ...]
    nesting: frozenset[tuple[int, int, type]]  # of each block: transforms, ids and type of source

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "Layout":
        chains = tuple(Chain(len(each.source_index), each.transforms) for each in blocks)
        index = np.empty(sum(each.size for each in chains), np.int32)
        ids = np.full((len(index), ID_LEVELS), UNUSED_LEVEL, np.int32)
        numbers: dict[Object | Mesh, int] = {}
        end = 0
        for block in blocks:
            rows = slice(end, end := end + len(block.source_index))
            renumbered = [numbers.setdefault(each, len(numbers)) for each in block.sources]
            index[rows] = np.take(renumbered, block.source_index)
            for level, column in enumerate(block.ids or [FIRST - 1] * ID_LEVELS):
                ids[rows, level] = column
        nesting = frozenset(
            (len(each.transforms), len(each.ids), type(each.sources[0]))
            for each in blocks
            if each.sources
        )
        return cls(list(numbers), index, ids, chains, nesting)
