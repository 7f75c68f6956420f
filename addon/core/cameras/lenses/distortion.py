"""Brown and Conrady's distortion of a plane, with OpenCV's rational and thin-prism terms."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...elementwise import Mask, Number, any_of, select
from ..camera import Floats
from .lens import polynomial, quotient

MAX_STEPS = 64
LAST_STEP = 1e-5  # in focal lengths; a step of Newton's leaves about its square as the error
WIDEST = 1e4  # focal lengths from the axis: 89.994 degrees, for a pinhole


class Distortion(NamedTuple):
    """In the sensor's axes. The four polynomials are in the squared radius, as are the limits."""

    numerator: tuple[float, ...]
    numerator_slope: tuple[float, ...]
    denominator: tuple[float, ...]
    denominator_slope: tuple[float, ...]
    tangential: tuple[float, float]  # along u and along v
    prism: tuple[float, ...]  # two terms for u, then two for v
    limit: float  # the model is one-to-one inside this circle
    distorted_limit: float  # and takes it to somewhere inside this one


@lru_cache(maxsize=16)
def distortion_of(
    radial: tuple[float, ...] = (),
    rational: tuple[float, ...] = (),
    tangential: tuple[float, ...] = (),
    prism: tuple[float, ...] = (),
    widest: float = WIDEST,
) -> Distortion:
    """From (k1, k2, ...), (k4, k5, k6), (p1, p2) and (s1, ... s4) in OpenCV's axes, with y down."""
    numerator, denominator = _padded((1, *radial), 7), _padded((1, *rational), 4)
    (p1, p2), (s1, s2, s3, s4) = _padded(tangential, 2), _padded(prism, 4)
    p, s13, s24 = math.hypot(p1, p2), math.hypot(s1, s3), math.hypot(s2, s4)

    # A map of a disc is one-to-one if its Jacobian is positive definite throughout. That holds
    # while the radial part stretches more, along the radius and across, than the rest can undo.
    above, below, undone = np.zeros((3, 13))  # as polynomials in the radius
    above[::2], below[:7:2], undone[[1, 3]] = numerator, denominator, (6 * p + 2 * s13, 4 * s24)
    powers, across = np.arange(13), above - np.convolve(undone, below)[:13]
    along = np.convolve(across + powers * above, below) - np.convolve(above, powers * below)
    limit = min(widest, *map(_first_root, (along, across, below)))
    shifted = (3 * p + s13 + s24 * limit**2) * limit**2
    stretch = polynomial(numerator, limit**2) / (polynomial(denominator, limit**2) or 1e-30)
    distorted_limit = abs(limit * stretch) + shifted
    return Distortion(
        numerator,
        _slope(numerator),
        denominator,
        _slope(denominator),
        (p2, -p1),
        (s1, s2, -s3, -s4),
        limit * limit,
        distorted_limit * distorted_limit,
    )


def _padded(terms: tuple[float, ...], length: int) -> tuple[float, ...]:
    return (*map(float, terms), *[0.0] * (length - len(terms)))


def _slope(terms: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(power * term for power, term in enumerate(terms))[1:]


def _first_root(terms: Floats) -> float:
    """The least positive one. Those of the reversed polynomial stay exact when a term is tiny."""
    inverses = np.roots(terms)
    largest = float(inverses.real[inverses.imag == 0].max(initial=0))
    return 1 / largest if largest else math.inf


def distort(model: Distortion, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    """NaN from where the model folds over."""
    (distorted_u, distorted_v), _ = distort_with_jacobian(model, u, v)
    inside = u * u + v * v < model.limit
    return np.where(inside, distorted_u, np.nan), np.where(inside, distorted_v, np.nan)


def distort_with_jacobian(model: Distortion, u: Number, v: Number) -> tuple[Number, Number]:
    (pu, pv), (su, su2, sv, sv2) = model.tangential, model.prism
    square = u * u + v * v
    over = quotient(1.0, polynomial(model.denominator, square))
    radial = polynomial(model.numerator, square) * over
    slope = polynomial(model.numerator_slope, square)
    slope = (slope - radial * polynomial(model.denominator_slope, square)) * over
    factor = radial + 2.0 * (pu * u + pv * v)
    shift_u, shift_v = pu + su + su2 * square, pv + sv + sv2 * square
    # How each coordinate changes with the squared radius.
    rate_u, rate_v = u * slope + shift_u + su2 * square, v * slope + shift_v + sv2 * square
    jacobian = (
        factor + 2.0 * u * (pu + rate_u),
        2.0 * (u * pv + v * rate_u),
        2.0 * (v * pu + u * rate_v),
        factor + 2.0 * v * (pv + rate_v),
    )
    return (u * factor + shift_u * square, v * factor + shift_v * square), jacobian


def undistort(model: Distortion, goal_u: Number, goal_v: Number) -> tuple[Number, Number, Mask]:
    """The point before the fold that `distort` takes to the goal, and whether there is one.

    Newton's method from the centre. A step that crosses the fold or comes no nearer is halved.
    """
    u, v, error = 0.0 * goal_u, 0.0 * goal_v, goal_u * goal_u + goal_v * goal_v
    bend = (model.numerator[1] - model.denominator[1]) * error
    guess = select(abs(bend) < 0.2, 1.0 - bend, 1.0)  # to first order, where that holds
    step_u, step_v = goal_u * guess, goal_v * guess
    searching, found = error <= model.distorted_limit, error < 0.0
    for _ in range(MAX_STEPS):
        if not any_of(searching):
            break
        next_u, next_v = u + step_u, v + step_v
        (landed_u, landed_v), (a, b, c, d) = distort_with_jacobian(model, next_u, next_v)
        off_u, off_v = goal_u - landed_u, goal_v - landed_v
        next_error = off_u * off_u + off_v * off_v
        better = searching & (next_error <= error)
        better = better & (next_u * next_u + next_v * next_v < model.limit)
        over, kept = quotient(1.0, a * d - b * c), select(searching, 0.5, 1.0)
        step_u = select(better, (d * off_u - b * off_v) * over, step_u * kept)
        step_v = select(better, (a * off_v - c * off_u) * over, step_v * kept)
        u, v = select(better, next_u, u), select(better, next_v, v)
        error = select(better, next_error, error)
        length = select(better, abs(step_u) + abs(step_v), 1.0)
        searching, found = searching & (length >= LAST_STEP), found | (length < LAST_STEP)
    return u + step_u, v + step_v, found
