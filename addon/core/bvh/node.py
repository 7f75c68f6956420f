"""How a BVH lies in memory: one run of 32-bit words, the nodes and then the leaves.

A node has eight children. It holds seven rows of eight words: the children's low x, y and z, their
high x, y and z, and references to them. The root is node 0, and children follow their parents.

A leaf has one to eight triangles. It holds ten rows of that many words: the triangles' indices,
then x, y and z of corners A, B and C. So a triangle takes 40 bytes however full its leaf is.
The indices of triangles without area follow the last leaf. Leaves of points and hair hold only the
row of indices.

A child reference has its kind in the low two bits. Above them is the index of a node or an
instance, or a leaf's first triangle and its size.
"""

from typing import Annotated, Any

import numpy as np
from numba import float32, int32, int64, uint32
from numpy.typing import NDArray

from ..elementwise import Mask, Number, Vec3, select
from ..jit.kernel_cache import inline
from ..jit.simd import WIDTH, lane_numbers, reinterpret, sort_descending, widen
from ..jit.span import CACHE_LINE, Span, load, prefetch, span_at, tuple_reader

HIGH_ROWS = 3 * WIDTH
REF_ROW = 6 * WIDTH
NODE_WORDS = 7 * WIDTH
NODE_BYTES = 4 * NODE_WORDS
TRIANGLE_WORDS = 10
FULL_LEAF_WORDS = TRIANGLE_WORDS * WIDTH
FULL_ROWS = (0, WIDTH, 2 * WIDTH)

BLAS_NODE, TLAS_NODE, LEAF, INSTANCE = range(4)
ROOT = NO_CHILD = 0  # no node refers to a root, so in a node its reference means none
MAX_PRIMS = 1 << 27
MAX_DEPTH = 40
STACK_SIZE = 2 * MAX_DEPTH * (WIDTH - 1) + 4 * WIDTH

NODE = np.dtype(
    [("low", np.float32, (3, WIDTH)), ("high", np.float32, (3, WIDTH)), ("refs", np.uint32, WIDTH)]
)
BVH = np.dtype(
    [
        ("address", np.int64),
        ("node_count", np.int64),
        ("leaf_words", np.int64),
        ("prim_count", np.int64),  # those in the leaves, so without the ones left out
        ("loose_leaves", np.int64),  # whose boxes are mostly empty, or very long
        ("low", np.float32, 3),
        ("high", np.float32, 3),
        ("cost", np.float64),  # how many boxes a random ray through the root meets
    ],
    align=True,
)
Bvhs = Annotated[NDArray[Any], BVH]
BvhRecord = Any  # one BVH, whose fields a kernel reads as attributes

matrices_of = tuple_reader(3, 4)
corners_of = tuple_reader(2, 3)


@inline
def nodes_of(bvh: BvhRecord) -> Span:
    return span_at(bvh.address, bvh.node_count * NODE_WORDS, float32)


@inline
def leaves_address(bvh: BvhRecord) -> Number:
    """Also of an array of records."""
    return bvh["address"] + bvh["node_count"] * NODE_BYTES


@inline
def leaves_of(bvh: BvhRecord) -> Span:
    return span_at(leaves_address(bvh), bvh.leaf_words, float32)


@inline
def make_ref(kind: int, target: Number) -> Number:
    return target << 2 | kind


@inline
def leaf_ref(first: Number, size: int) -> Number:
    return make_ref(LEAF, first << 3 | size - 1)


@inline
def kind_of(child_ref: Number) -> Number:
    return child_ref & 3


@inline
def level_of(child_ref: Number) -> Number:
    """BLAS_NODE for what lies in a BLAS, and TLAS_NODE for what lies in the TLAS."""
    return child_ref & 1


@inline
def target_of(child_ref: Number) -> Number:
    return child_ref >> 2


@inline
def node_start(child_ref: Number) -> Number:
    return (child_ref >> 2) * NODE_WORDS


@inline
def leaf_range(child_ref: Number) -> tuple[Number, Number]:
    """The leaf's first primitive, and how many it holds."""
    return child_ref >> 5, (child_ref >> 2 & 7) + 1


@inline
def leaf_extent(child_ref: Number) -> tuple[Number, Number]:
    """The leaf's first word, and how many triangles it holds."""
    first, size = leaf_range(child_ref)
    return first * TRIANGLE_WORDS, size


@inline
def address_in(bvh: BvhRecord, child_ref: int) -> int:
    """Of a node or a leaf."""
    leaf = bvh.node_count * NODE_WORDS + leaf_extent(child_ref)[0]
    return bvh.address + 4 * select(kind_of(child_ref) == LEAF, leaf, node_start(child_ref))


@inline
def prefetch_lines(address: int) -> None:
    """All of a node, a matrix, or most of a leaf."""
    for line in range(0, NODE_BYTES, CACHE_LINE):
        prefetch(span_at(address + line, 0, float32), 0)


@inline
def child_ref_at(nodes: Span, start: int, child: int) -> int:
    return int64(reinterpret(nodes[start + REF_ROW + child], uint32))


@inline
def load_child_refs(nodes: Span, start: int) -> Number:
    return reinterpret(load(nodes, start + REF_ROW), int32)


@inline
def child_keys(met: Mask, distances: Number) -> Number:
    """Keys for the children that are met: a distance's bits, the low three being the child.

    The distances are float32 and not negative, so their bits compare as they do.
    """
    return select(met, reinterpret(distances, int32) & -WIDTH | lane_numbers(), -1)


@inline
def farthest_first(met: Mask, distances: Number) -> Number:
    return sort_descending(child_keys(met, distances))


@inline
def load_words(words: Span, start: int, rows: tuple[int, int, int]) -> Vec3:
    """Three rows of words, at these offsets, as eight points."""
    return load(words, start + rows[0]), load(words, start + rows[1]), load(words, start + rows[2])


@inline
def load_point(words: Span, start: int, rows: tuple[int, int, int]) -> Vec3:
    return widen(load_words(words, start, rows))


@inline
def load_boxes(nodes: Span, start: int) -> tuple[Vec3, Vec3]:
    return load_point(nodes, start, FULL_ROWS), load_point(nodes, start + HIGH_ROWS, FULL_ROWS)


@inline
def rotated_rows(size: int, axis: int) -> tuple[int, int, int]:
    """The offsets of a corner's rows in a leaf, as `rotate_axes` would order them."""
    return (0b00_10_01 >> 2 * axis & 3) * size, (0b01_00_10 >> 2 * axis & 3) * size, axis * size


@inline
def load_triangles(leaf: Span, size: int, rows: tuple[int, int, int]) -> tuple[Vec3, Vec3, Vec3]:
    """Corners A, B and C in float32. Lanes past the leaf's size hold rubbish."""
    a, b = load_words(leaf, size, rows), load_words(leaf, 4 * size, rows)
    return a, b, load_words(leaf, 7 * size, rows)


@inline
def load_corners(leaves: Span, leaf: int) -> tuple[Vec3, Vec3, Vec3]:
    start, size = leaf_extent(leaf)
    a, b, c = load_triangles(leaves, size, (start, start + size, start + 2 * size))
    return widen(a), widen(b), widen(c)
