"""The triangle test for the rays of a stream that are at a leaf, in two passes.

One ray against a leaf's eight triangles goes only as far as the edge weights, in float32 and with a
margin. The few triangles that pass are its candidates. Eight rays at a time then give one candidate
each the exact test.
"""

from numba import float32, int32, int64

from ...elementwise import Number, Vec3, select
from ...error_bounds import EDGE_SLACK, SMALLEST_WEIGHT
from ...jit.kernel_cache import inline
from ...jit.simd import (
    WIDTH,
    convert,
    first_bit,
    lane,
    maximum,
    minimum,
    movemask,
    reinterpret,
    take_first,
)
from ...jit.span import Span, load, prefetch, span_at, stack_alloc
from ...pipeline import world_to_local
from ...query import origin_error
from ...triangle import ShearedRay, edge_weights, to_ray_frame
from ..aabb import least_of, most_of
from ..node import (
    BLAS_NODE,
    FULL_LEAF_WORDS,
    FULL_ROWS,
    LEAF,
    TLAS_NODE,
    TRIANGLE_WORDS,
    leaf_extent,
    load_point,
    load_triangles,
    matrices_of,
    rotated_rows,
)
from .ray_box import longest, scaled_tmax
from .scene_data import BatchQuery, Scene, intersect_triangles, keep_nearer, original_of
from .stream_state import STREAM_SIZE, RayStream, after_of, current_ref, slots_where


@inline
def _leaf_at(stream: RayStream, slot: int) -> int:
    return stream.bases[LEAF * STREAM_SIZE + slot] + 4 * leaf_extent(current_ref(stream, slot))[0]


@inline
def _leaf_of(stream: RayStream, slot: int) -> tuple[Span, int]:
    """The words of the slot's leaf, and its number of triangles."""
    size = leaf_extent(current_ref(stream, slot))[1]
    return span_at(_leaf_at(stream, slot), FULL_LEAF_WORDS, float32), size


@inline
def prefetch_leaf(stream: RayStream, slot: int) -> None:
    """The lines that are not on their way yet."""
    leaf, size = _leaf_of(stream, slot)
    prefetch(leaf, 0)
    prefetch(leaf, TRIANGLE_WORDS * size - 1)
    prefetch(leaf, TRIANGLE_WORDS * size - 16)


@inline
def _extent(point: Vec3) -> Number:
    return maximum(abs(point[0]), abs(point[1]))


@inline
def _edge_test_leaf(stream: RayStream, slot: int) -> int:
    """A bit for each triangle that the ray's line may pass through."""
    (leaf, size), (origin, shear, axis, pad) = _leaf_of(stream, slot), stream.leaf_rays[slot]
    ray, rows = ShearedRay(origin, (*shear, float32(1.0)), axis), rotated_rows(size, axis)
    a, b, c = load_triangles(leaf, size, rows)
    a, b, c = to_ray_frame(ray, a), to_ray_frame(ray, b), to_ray_frame(ray, c)
    x, y, z = edge_weights(a, b, c)
    # In this order, the margin overflows whenever a weight does.
    extent = most_of(_extent(a), _extent(b), _extent(c))
    reach = longest((a[2], b[2], c[2])) + extent + pad
    margin = reach * 5.0 * (extent + reach * EDGE_SLACK) * EDGE_SLACK + SMALLEST_WEIGHT
    outside = (least_of(x, y, z) < -margin) & (most_of(x, y, z) > margin)
    return ~movemask(outside) & (1 << size) - 1


@inline
def find_candidates(stream: RayStream, at_leaf: int) -> int:
    """Gives the slots that have any."""
    testing = 0
    while at_leaf:
        slot, at_leaf = take_first(at_leaf)
        stream.candidates[slot] = candidates = _edge_test_leaf(stream, slot)
        testing |= (candidates != 0) << slot
    return testing


@inline
def test_candidates(
    stream: RayStream, group: Number, query: BatchQuery, scene: Scene
) -> tuple[int, int]:
    """Gives the slots of the group that have no candidate left, and those that have a hit."""
    # Gather each ray's first candidate into one full leaf.
    gathered, owners = stack_alloc(float32(0.0), FULL_LEAF_WORDS), stack_alloc(0, WIDTH)
    addresses = stack_alloc(0, WIDTH)
    for index in range(WIDTH):
        slot = lane(group, index)
        owners[index], addresses[index] = original_of(
            scene.flattened, stream.instances[slot], _leaf_at(stream, slot)
        )
    for index in range(WIDTH):
        slot, leaf = lane(group, index), span_at(addresses[index], FULL_LEAF_WORDS, float32)
        size, column = _leaf_of(stream, slot)[1], first_bit(stream.candidates[slot])
        for row in range(TRIANGLE_WORDS):
            gathered[row * WIDTH + index] = leaf[row * size + column]

    # Test them, and keep those that the query accepts.
    rays, instances = stream.rays[group], load(owners, 0)
    a = load_point(gathered, WIDTH, FULL_ROWS)
    b = load_point(gathered, 4 * WIDTH, FULL_ROWS)
    c = load_point(gathered, 7 * WIDTH, FULL_ROWS)
    matrices = matrices_of(scene.world_to_local)[instances]
    local, error = world_to_local(matrices, rays), origin_error(matrices, rays.origin)
    isect = intersect_triangles(local, error, (a, b, c), query.leave_surface)
    triangles = convert(reinterpret(load(gathered, 0), int32), int64)
    after, best = after_of(stream, group, query), stream.best[group]
    best = keep_nearer(scene, rays.near, isect, instances, triangles, after, best)
    stream.best[group] = best

    # Shorten the rays to their hits.
    tmax, has_hit = minimum(best.rank, rays.far), best.tiebreak >= 0
    for level in (BLAS_NODE, TLAS_NODE):
        places = level * STREAM_SIZE + group
        stream.limits[places] = convert(scaled_tmax(stream.scales[places], tmax), float32)
    left = stream.candidates[group]
    stream.candidates[group] = left = select(has_hit & query.any_hit, 0, left & left - 1)
    return slots_where(left == 0, group), slots_where(has_hit, group)
