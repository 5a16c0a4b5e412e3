"""Arms for the tests of the general chain. Fitted models are shared: do not teach them more."""

import functools

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.spatial_arm import SpatialArm
from arm_learning.sim.truth import TrueArm

TRACKER_NOISE = 1e-4  # m


def rms(misses):
    return float(np.sqrt(np.mean(np.sum(np.square(misses), axis=-1))))


@functools.cache
def learned_planar(seed, joints, count=300, method="auto"):
    arm, draw = TrueArm(seed, joints), np.random.default_rng(seed)
    poses = samples.random_poses(arm, count, draw)
    model = ArmModel(arm.limits, method=method)
    model.fit(poses, samples.observe(arm, poses, draw))
    return arm, model


@functools.cache
def learned_spatial(seed, joints, prismatic=(), count=150):
    """The model is not told which joints slide."""
    arm, draw = SpatialArm(seed, joints, prismatic), np.random.default_rng(seed)
    poses = arm.poses(count, draw)
    model = ArmModel(arm.limits, dims=3)
    model.fit(poses, arm.hand(poses) + draw.normal(0, TRACKER_NOISE, (count, 3)))
    return arm, model


def palletiser(poses):
    """A base, two arms and a wrist that a parallelogram keeps level; further joints do nothing."""
    base, shoulder, elbow, wrist = poses.T[:4]
    out = 0.05 + 0.3 * np.cos(shoulder + 1) + 0.25 * np.cos(shoulder + elbow - 0.5)
    up = 0.2 + 0.3 * np.sin(shoulder + 1) + 0.25 * np.sin(shoulder + elbow - 0.5)
    flat = np.exp(1j * base) * (out + 0.04 + 0.08 * np.exp(1j * wrist))
    return np.column_stack([flat.real, flat.imag, up])
