"""Samples of hidden arms, for the tests of the default learner."""

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.samples import NOISE_PIXELS as NOISE
from arm_learning.sim.truth import TrueArm


class Bench:
    """One arm and one model. Errors are in units of the usual noise."""

    def __init__(self, seed, wear=1.0, outliers=0.0, **options):
        self.arm = TrueArm(seed, wear=wear)
        self.draw = np.random.default_rng([seed, 1])
        self.outliers = outliers
        self.model = ArmModel(self.arm.limits, **options)
        self.alarms = []

    def poses(self, count):
        return samples.random_poses(self.arm, count, self.draw)

    def strokes(self, count):
        return samples.stroke_poses(self.arm, count, self.draw)

    def see(self, poses, noise=NOISE):
        return samples.observe(self.arm, poses, self.draw, noise, self.outliers)

    def teach(self, poses, hands=None):
        for pose, hand in zip(poses, self.see(poses) if hands is None else hands, strict=True):
            self.model.learn(pose, hand)
            if self.model.learner.alarm:
                self.alarms.append(self.model.learner.alarm)
                self.model.learner.alarm = None
        return self

    def unseen(self):
        return samples.random_poses(self.arm, 200, np.random.default_rng(0))

    def error(self):
        unseen = self.unseen()
        return samples.forward_rms(self.arm, unseen, self.model.forward(unseen)) / NOISE


def experienced(seed, outliers=0.05):
    bench = Bench(seed, outliers=outliers)
    return bench.teach(bench.poses(300))
