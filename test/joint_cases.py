"""Arms whose joints have sharp errors, and how well a model knows them."""

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm


class LoadedArm(TrueArm):
    """A vertical arm. Its weight sets the side of its play, unless `friction` is the greater."""

    def __init__(self, seed, joints=2, play=1.5, friction=0.0):
        super().__init__(seed, joints, wear=1.0)
        self.backlash[:], self.friction = np.radians(play), friction
        self.biases[0] += 0.8

    def hand(self, angles, direction=0.0):
        levers = np.cumsum(self.links[::-1])[::-1] / self.reach
        loads = self.loads(np.asarray(angles)) / levers
        return super().hand(angles, np.sign(loads + self.friction * np.asarray(direction)))


class BrokenArm(TrueArm):
    """A worn arm whose encoders are out by `error(angles)` besides."""

    def __init__(self, seed, error):
        super().__init__(seed, wear=1.0)
        self.error = error

    def hand(self, angles, direction=0.0):
        return super().hand(angles + self.error(angles), direction)


def seen(arm, strokes=0, count=400):
    draw = np.random.default_rng(0)
    poses = samples.random_poses(arm, count, draw)
    if strokes:
        poses = samples.stroke_poses(arm, strokes, draw)
    return poses, samples.observe(arm, poses, draw, outliers=0.03)


def taught(limits, poses, hands, as_table=False):
    model = ArmModel(limits)
    if as_table:
        model.fit(poses, hands)
    else:
        for sample in zip(poses, hands, strict=True):
            model.learn(*sample)
        while model.learner.refine():
            pass
    return model


def unseen(arm):
    draw = np.random.default_rng(1)
    poses = 0.95 * samples.random_poses(arm, 1000, draw)
    return poses, draw.choice([-1.0, 1.0], poses.shape)


def score(model, poses, sides, hands):
    """The median miss in pixels, and the share of errors that are past 4 of the stated sigmas."""
    errors = model.forward(poses, sides) - hands
    surprises = np.abs(errors) > 4 * model.uncertainty(poses, sides)
    return np.median(np.linalg.norm(errors, axis=1)), surprises.mean()


def score_on(arm, model):
    poses, sides = unseen(arm)
    return score(model, poses, sides, arm.hand(poses, sides))
