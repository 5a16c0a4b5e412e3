"""Runs and scenes of a simulated arm, for the tests of the views."""

import numpy as np

from arm_learning import ArmModel
from arm_learning.control.events import Reach, Sample, Score
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm
from arm_learning.storage.run_log import Run
from arm_learning.views.recorder import Recorder


def as_pixels(pixels):
    return pixels


def as_metres(pixels):
    return (pixels - [320, 240]) * [0.002, -0.002]


def on_a_slope(pixels):
    """Three coordinates in metres, in a plane that is nearly upright."""
    x, z = as_metres(pixels).T
    return np.stack([x, 0.5 + 0.3 * x - 0.1 * z, z], axis=-1)


def along_a_line(pixels):
    return pixels[..., :1]


def make_run(sensor=as_pixels, methods=("trig",), joints=2, strokes=20, outliers=0.0):
    """The first of `methods` drives. Its errors are those on unseen poses, as it learns."""
    arm, draw = TrueArm(3, joints), np.random.default_rng(3)
    poses = samples.stroke_poses(arm, strokes, draw, frames=20)
    hands = sensor(samples.observe(arm, poses, draw, outliers=outliers))
    unseen = samples.random_poses(arm, 12, draw)
    goals = sensor(samples.observe(arm, unseen, draw))
    still = [0.0] * joints
    rows = enumerate(zip(poses.tolist(), hands.tolist(), strict=True))
    run = Run([Sample(row / 30, *sample, still, still) for row, sample in rows], [], [], None)
    counts = np.unique(np.geomspace(8, len(poses), 12).round().astype(int)).tolist()
    for method in reversed(methods):
        model = ArmModel(arm.limits, hands.shape[1], method)
        for first, last in zip([0, *counts], counts, strict=False):
            model.fit(poses[first:last], hands[first:last])
            ends = sensor(arm.hand(model.inverse(goals).angles))
            errors = [_rms(found - goals) for found in (model.forward(unseen), ends)]
            run.scores.append(Score(last / 30, method, last, *errors))
    for goal, end in zip(goals[:5], ends, strict=False):
        run.reaches.append(Reach(99.0, goal.tolist(), end.tolist(), _rms([end - goal]), 0))
    return run._replace(model=model)


def record(run):
    """The last pose and the scene of `run`."""
    recorder = Recorder(run.model.method)
    for event in (*run.samples, *run.scores, *run.reaches):
        recorder.add(event)
    recorder.check(run.model, ready=True)
    pose = recorder.pose(run.model, run.samples[-1].angles, run.reaches[-1].target)
    return pose, recorder.scene(run.model.dims, run.model.learner.noise)


def _rms(offsets):
    return float(np.sqrt(np.mean(np.sum(np.square(offsets), axis=1))))
