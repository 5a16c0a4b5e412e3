"""The arm of rigid links and perfect joints that comes closest to a learned model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.chain import Chain, space
from arm_learning.models.physics.chain.from_two_link import as_chain
from arm_learning.models.physics.chain.structure import exact_twists, shaft_freedoms
from arm_learning.models.physics.chain.twist_fit import Kind
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.samples import spread_out
from arm_learning.models.physics.two_link import TwoLink

_POSES = 400  # seen ones, and as many new ones
_ROUNDS = 25
_GEARED = 0.15  # a gain further than this from 1 is no mere error of scale
_STIFFNESS = 1e-3  # holds what the poses leave open near where it was learned


class Shaft(NamedTuple):
    """One motion of the arm. All is in the base frame, with every joint at zero."""

    joint: int  # counted from 0; -1 for a passive one
    factors: Array  # it turns or slides by factors @ joint values
    slides: bool
    axis: Array
    place: Array


class PlainArm(NamedTuple):
    shafts: list[Shaft]  # from base to hand; a joint that does not move the hand has none
    hand: Array
    misses: Array  # its distances from the learned model, over the poses that the model knows


def plain_arm(fit: Fit, to_frame: Callable[[Array], Array], with_gains: bool) -> PlainArm:
    """`to_frame` takes points of the fit's geometry into the frame and unit that are wanted.

    Without gains, a joint moves exactly as much as it reads, and the links make up for that as far
    as they can.
    """
    model, values = fit.model, fit.values
    chain, shape = model.geometry, model.split(values)[1]
    if isinstance(chain, TwoLink):
        chain, shape = as_chain(chain, shape)
    assert isinstance(chain, Chain)
    poses = _known_poses(fit)
    hands = model.origin + model.scale * model.images(values, poses, None)
    targets = _in_space(to_frame(model.to_plane(values, hands)))
    reference = poses.mean(axis=0)
    places, twists = chain.pivots(shape, model.joint_angles(values, reference[None])[0])

    dims = model.dims
    near = places[-1, :dims] + 1e-4 * np.vstack([np.zeros(dims), np.eye(dims)])
    home, *others = _in_space(to_frame(near))
    stretch = (np.array(others) - home) / 1e-4
    size = abs(np.linalg.det(stretch[:, :dims])) ** (1 / dims)
    twists[:, 3:] = twists[:, 3 : 3 + dims] @ stretch / size
    twists[:, :3] *= np.sign(np.linalg.det(stretch[:, :dims]))  # a mirror reverses every turn

    coupling, turning = chain.structure.coupling, chain.structure.turning()
    shafts = (poses - reference) @ coupling.matrix.T
    speeds = np.sqrt((space.Motion(twists, shafts).by_shafts() ** 2).sum(axis=2).mean(axis=1))
    known = np.isin(chain.structure.kinds, (Kind.REVOLUTE, Kind.PRISMATIC))
    used = np.flatnonzero(known | (speeds * shafts.std(axis=0) > fit.noise))
    kinds = np.where(turning, Kind.REVOLUTE, Kind.PRISMATIC)[used]
    # In units of `size`, a slide that reads in the frame's own unit has a speed of 1 / size.
    exact = np.where(kinds == Kind.REVOLUTE, 1.0, 1 / size)
    held = (np.abs(_rates(twists[used], kinds) / exact - 1) < _GEARED) & (not with_gains)
    fixed_rates = np.where(held, exact, np.nan)
    twists, shift, misses = _closest(
        twists[used], kinds, fixed_rates, shafts[:, used], (targets - home) / size, dims
    )

    gains = np.where(held, 1.0, _rates(twists, kinds) / exact)
    at_zero = space.Motion(twists, -(coupling.matrix[used] @ reference)[None])
    twists = np.hstack([at_zero.axes()[:, 0], at_zero.by_shafts()[:, 0]])
    slides = kinds == Kind.PRISMATIC
    axes = np.where(slides[:, None], twists[:, 3:], twists[:, :3])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    places = home + size * (shift + at_zero.hands[0] + space.pivots(twists, ~slides))
    found = [
        Shaft(coupling.joint_of[k], gain * coupling.matrix[k], bool(slid), axis, place)
        for k, gain, slid, axis, place in zip(used, gains, slides, axes, places[:-1], strict=True)
    ]
    return PlainArm(found, places[-1], size * misses)


def _known_poses(fit: Fit) -> Array:
    """Poses that were seen, and new mixes of their joint values of which the fit is as sure."""
    seen = fit.model.wear.unwrapped(fit.rows[spread_out(len(fit.rows), _POSES), : fit.model.joints])
    rows = np.random.default_rng(0).integers(len(seen), size=(_POSES, seen.shape[1]))
    mixed = np.take_along_axis(seen, rows, axis=0)
    sure = fit.variances(mixed).sum(axis=1) < 9 * fit.variances(seen).sum(axis=1).max()
    return np.vstack([seen, mixed[sure]])


def _closest(
    twists: Array, kinds: Array, fixed_rates: Array, shafts: Array, targets: Array, dims: int
) -> tuple[Array, Array, Array]:
    """Exact twists and a shift of their origin by least squares, and the distances left."""
    count = len(twists)
    spans = shafts.std(axis=0) + 1e-12
    shift = np.zeros(3)

    def exact(twists: Array) -> Array:
        rates = np.where(np.isnan(fixed_rates), _rates(twists, kinds), fixed_rates)
        unit = exact_twists(twists / _rates(twists, kinds)[:, None], kinds)
        return unit * rates[:, None]

    def errors(twists: Array, shift: Array) -> Array:
        return targets - shift - space.points(twists, shafts)

    twists, damping = exact(twists), _STIFFNESS
    for _ in range(_ROUNDS):
        basis = []
        for k, twist in enumerate(twists):
            unit = space.lower(twist / _rates(twists, kinds)[k], dims)
            changes = space.lift(shaft_freedoms(unit, kinds[k], spans[k], dims)[0])
            if kinds[k] == Kind.PRISMATIC and not np.isnan(fixed_rates[k]):
                changes -= np.outer(changes @ twist, twist) / (twist @ twist)
            elif np.isnan(fixed_rates[k]):
                changes = np.vstack([changes, twist])
            basis += [np.outer(np.eye(count)[k], change).ravel() for change in changes]
        left = errors(twists, shift)
        by_twists = space.linearise(twists, shafts)[1].reshape(6 * count, -1)
        slopes = np.vstack([np.array(basis) @ by_twists, np.tile(np.eye(3), len(shafts))])
        normal = slopes @ slopes.T + len(shafts) * damping**2 * np.eye(len(slopes))
        step = np.linalg.solve(normal, slopes @ left.ravel())
        trial = exact(twists + (step[:-3] @ basis).reshape(count, 6)), shift + step[-3:]
        share = (errors(*trial) ** 2).sum() / ((left**2).sum() + 1e-300)
        if share < 1:
            twists, shift = trial
        else:
            damping *= 5
        if abs(share - 1) < 1e-3:
            break
    return twists, shift, np.linalg.norm(errors(twists, shift), axis=1)


def _rates(twists: Array, kinds: Array) -> Array:
    parts = np.where((kinds == Kind.REVOLUTE)[:, None], twists[:, :3], twists[:, 3:])
    return np.linalg.norm(parts, axis=1)


def _in_space(points: Array) -> Array:
    return np.pad(points, ((0, 0), (0, 3 - points.shape[1])))
