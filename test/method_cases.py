"""Arms and trained models that the tests of the methods share."""

import functools
from typing import NamedTuple

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim.samples import forward_rms, observe, random_poses
from arm_learning.sim.truth import TrueArm


class Case(NamedTuple):
    arm: TrueArm
    poses: np.ndarray
    hands: np.ndarray
    unseen: np.ndarray

    def model(self, method, **options):
        return ArmModel(self.arm.limits, method=method, **options)

    def fitted(self, method, **options):
        model = self.model(method, **options)
        model.fit(self.poses, self.hands)
        return model

    def error(self, model):
        return forward_rms(self.arm, self.unseen, model.forward(self.unseen))


def make_case(samples, seed=5, joints=2, wear=0.0, limits=None, poses=random_poses, **camera):
    arm, draw = TrueArm(seed, joints, wear), np.random.default_rng(seed)
    if limits is not None:
        arm.limits = np.array(limits, dtype=float)
    seen = poses(arm, samples, draw)
    return Case(arm, seen, observe(arm, seen, draw, **camera), random_poses(arm, 300, draw))


def taught(model, poses, hands):
    for pose, hand in zip(poses, hands, strict=True):
        model.learn(pose, hand)
    return model


USUAL = make_case(2000)


@functools.cache
def _trained_state(method):
    return taught(USUAL.model(method), USUAL.poses, USUAL.hands).state()


def trained(method):
    """A model of its own, which has learned the usual 2,000 samples one by one."""
    return ArmModel.from_state(_trained_state(method))


def slopes(function, point, step=1e-6):
    """Central differences of `function`, with the inputs along the last axis."""
    nudges = step * np.eye(point.shape[-1])
    return np.stack([(function(point + d) - function(point - d)) / (2 * step) for d in nudges], -1)
