"""How a tree lies in memory: one run of 32-bit words, the nodes and then the leaves.

A node has eight children. It holds seven rows of eight words: the children's low x, y and z, their
high x, y and z, and their links. The root is node 0, and children come after their parents.

A leaf has one to eight triangles. It holds ten rows of that many words: the triangles' indices,
then x, y and z of corners A, B and C. So a triangle takes 40 bytes however full its leaf is.
The indices of triangles without area follow the last leaf.

A link has its kind in the low two bits. Above them is the index of a node or an instance, or a
leaf's first triangle and its size.
"""

from typing import Any

import numpy as np
from numba import float32, float64, from_dtype, int32, int64, uint32

from ..elementwise import Mask, Number, Vec3, select
from ..jit.kernel_cache import inline
from ..jit.simd import WIDTH, convert, lane_numbers, reinterpret, sort_descending
from ..jit.span import load, span_at, tuple_reader

HIGH_ROWS = 3 * WIDTH
LINK_ROW = 6 * WIDTH
NODE_WORDS = 7 * WIDTH
TRIANGLE_WORDS = 10

MESH_NODE, WORLD_NODE, LEAF, INSTANCE = range(4)
NO_CHILD = 0  # nothing links to a root
MAX_ITEMS = 1 << 27
MAX_DEPTH = 40
STACK_SIZE = 2 * MAX_DEPTH * (WIDTH - 1) + 4 * WIDTH

TREE = np.dtype(
    [
        ("address", np.int64),
        ("node_count", np.int64),
        ("leaf_words", np.int64),
        ("item_count", np.int64),  # those in the leaves, so without the ones left out
        ("airy_leaves", np.int64),  # whose boxes hold little but air
        ("low", np.float32, 3),
        ("high", np.float32, 3),
        ("cost", np.float64),  # how many boxes a random ray through the root meets
    ],
    align=True,
)
TREES = from_dtype(TREE)[::1]

matrices_of = tuple_reader(3, 4)
corners_of = tuple_reader(2, 3)


@inline
def nodes_of(tree: Any) -> Any:
    return span_at(tree.address, tree.node_count * NODE_WORDS, float32)


@inline
def leaves_of(tree: Any) -> Any:
    return span_at(tree.address + 4 * tree.node_count * NODE_WORDS, tree.leaf_words, float32)


@inline
def make_link(kind: int, target: int) -> int:
    return target << 2 | kind


@inline
def leaf_link(first: int, size: int) -> int:
    return make_link(LEAF, first << 3 | size - 1)


@inline
def leaf_extent(link: int) -> tuple[int, int]:
    """The leaf's first word, and how many triangles it holds."""
    return (link >> 5) * TRIANGLE_WORDS, (link >> 2 & 7) + 1


@inline
def node_start(link: int) -> int:
    return (link >> 2) * NODE_WORDS


@inline
def child_link(nodes: Any, start: int, child: int) -> int:
    return int64(reinterpret(nodes[start + LINK_ROW + child], uint32))


@inline
def load_links(nodes: Any, start: int) -> Number:
    return reinterpret(load(nodes, start + LINK_ROW), int32)


@inline
def farthest_first(met: Mask, distances: Number) -> Number:
    """Sorted keys for the children that are met: a distance's bits, the low three being the child.

    The distances are float32 and not negative, so their bits compare as they do.
    """
    keys = reinterpret(distances, int32) & -WIDTH | lane_numbers()
    return sort_descending(select(met, keys, -1))


@inline
def load_point(words: Any, start: int, stride: int) -> Vec3:
    """Three rows of words as eight points in float64."""
    return (
        convert(load(words, start), float64),
        convert(load(words, start + stride), float64),
        convert(load(words, start + 2 * stride), float64),
    )


@inline
def load_corners(leaves: Any, start: int, size: int) -> tuple[Vec3, Vec3, Vec3]:
    """Lanes past the leaf's size hold rubbish."""
    return (
        load_point(leaves, start + size, size),
        load_point(leaves, start + 4 * size, size),
        load_point(leaves, start + 7 * size, size),
    )
