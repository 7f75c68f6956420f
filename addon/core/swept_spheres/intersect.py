"""The one test of a ray against a sphere or a round segment, in float64.

A round segment is all the spheres between two keys. Only the way in counts, as in Cycles, so a ray
that starts inside meets nothing. It divides by zero freely, so it needs arrays or lanes.
"""

from math import inf
from typing import NamedTuple, TypeAlias

from ..elementwise import Mask, Number, Vec3, dot, l1_norm, scale, select, sqrt, subtract
from ..error_bounds import ON_SURFACE
from ..pipeline import Ray
from ..query import LineWidth
from ..triangle import Intersection

Key: TypeAlias = tuple[Number, Number, Number, Number]  # a centre and a radius

SKIN = 2.0**-44  # only a point this far below a surface is inside, as a share of its distance


class Frame(NamedTuple):
    """A ray with a unit direction. Depths along it are `length` times its t."""

    origin: Vec3
    axis: Vec3
    length: Number


class Sphere(NamedTuple):
    """A key as a ray sees it. Squares of these stay small however far away the ray starts."""

    offset: Vec3  # from the nearest point of the ray
    depth: Number
    radius: Number


def frame_of(ray: Ray) -> Frame:
    length = sqrt(dot(ray.direction, ray.direction))
    return Frame(ray.origin, scale(ray.direction, 1.0 / length), length)


def to_frame(frame: Frame, key: Key) -> Sphere:
    relative = subtract((key[0], key[1], key[2]), frame.origin)
    depth = dot(relative, frame.axis)
    return Sphere(subtract(relative, scale(frame.axis, depth)), depth, key[3])


def hair_to_frame(frame: Frame, key: Key, width: LineWidth) -> Sphere:
    offset, depth, radius = to_frame(frame, key)
    widest = width.base * frame.length + width.spread * abs(depth)
    return Sphere(offset, depth, select(widest < radius, widest, radius))


def difference(b: Sphere, a: Sphere) -> Sphere:
    return Sphere(subtract(b.offset, a.offset), b.depth - a.depth, b.radius - a.radius)


def advance(a: Sphere, step: Sphere, u: Number) -> Sphere:
    offset = subtract(a.offset, scale(step.offset, -u))
    return Sphere(offset, a.depth + u * step.depth, a.radius + u * step.radius)


def overlap(a: Sphere, b: Sphere) -> Number:
    """Of a sphere with itself, the square of half the chord that the ray cuts from it."""
    return a.radius * b.radius - dot(a.offset, b.offset)


def entry_depth(sphere: Sphere) -> Number:
    squared = overlap(sphere, sphere)
    return select(squared > 0.0, sphere.depth - sqrt(abs(squared)), inf)


def clamp(u: Number) -> Number:
    """To the range from 0 to 1; NaN gives 0."""
    return select(u > 0.0, select(u < 1.0, u, 1.0), 0.0)


def first_entered(a: Sphere, step: Sphere) -> Number:
    """The u at which `entry_depth` along the segment is level: a root of a quadratic."""
    square, linear, constant = overlap(step, step), overlap(a, step), overlap(a, a)
    chord = abs((linear * linear - square * constant) / (step.depth * step.depth - square))
    rise = step.depth * sqrt(chord)
    cancels = rise * linear > 0.0  # then the root's other form is the accurate one
    above = select(cancels, chord - constant, rise - linear)
    return above / select(cancels, rise + linear, square)


def holds(a: Sphere, b: Sphere, depth: Number, growth: Number) -> Mask:
    """Whether the ray's point at this depth is inside the segment, with larger radii."""
    start, step = Sphere(a.offset, a.depth - depth, a.radius + growth), difference(b, a)
    slope = overlap(start, step) - start.depth * step.depth
    u = clamp(slope / abs(step.depth * step.depth - overlap(step, step)))
    offset, along, radius = advance(start, step, u)
    return dot(offset, offset) + along * along < radius * abs(radius)


def entry_at(frame: Frame, ray: Ray, depth: Number, u: Number) -> Intersection:
    t = depth / frame.length
    hit = (t >= ray.near) & (t <= ray.far) & (t < inf)
    return Intersection(hit, t, u, 0.0 * u, hit)


def intersect_sphere(frame: Frame, ray: Ray, sphere: Sphere) -> Intersection:
    return entry_at(frame, ray, entry_depth(sphere), 0.0 * sphere.radius)


def passes_near(a: Sphere, b: Sphere) -> Mask:
    """A quick test that rules out most segments, and all with a NaN key or no radius."""
    step = subtract(b.offset, a.offset)
    nearest = subtract(a.offset, scale(step, -clamp(-dot(a.offset, step) / dot(step, step))))
    return dot(nearest, nearest) < 1.01 * (a.radius * a.radius + b.radius * b.radius)


def intersect_segment(frame: Frame, ray: Ray, a: Sphere, b: Sphere) -> Intersection:
    """Its u is that of the sphere that the ray enters first.

    Each candidate is a sphere of the segment, so rounding in u cannot put a hit off the surface.
    """
    step = difference(b, a)
    u = first_entered(a, step)
    depth = select((u > 0.0) & (u < 1.0), entry_depth(advance(a, step, u)), inf)
    at_start, at_end = entry_depth(a), entry_depth(b)
    u, depth = select(at_start < depth, 0.0, u), select(at_start < depth, at_start, depth)
    u, depth = select(at_end < depth, 1.0, u), select(at_end < depth, at_end, depth)
    return entry_at(frame, ray, depth, u)


def is_buried(
    frame: Frame, met: Intersection, before: Sphere, a: Sphere, b: Sphere, after: Sphere
) -> Mask:
    """Whether a hit between A and B lies in a neighbouring segment, not on the hair's surface.

    The sphere at a joint belongs to the earlier segment. Beyond a hair's ends the keys are NaN.
    """
    depth = met.t * frame.length
    growth = -SKIN * (abs(a.depth) + abs(b.depth) + l1_norm(a.offset) + l1_norm(b.offset))
    at_joint = (met.u == 0.0) & (before.radius >= 0.0)
    return at_joint | holds(before, a, depth, growth) | holds(b, after, depth, growth)


def starts_at(frame: Frame, error: Vec3, a: Sphere, b: Sphere) -> Mask:
    """Whether the origin is on the segment's surface, within its `origin_error`, or inside."""
    size = l1_norm(frame.origin) + a.radius + b.radius
    return holds(a, b, 0.0, l1_norm(error) + ON_SURFACE * size)
