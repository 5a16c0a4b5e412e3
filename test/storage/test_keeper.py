import dataclasses

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim.samples import forward_rms, random_poses
from arm_learning.storage.keeper import Keeper
from mujoco_arm import ARMS
from watched import WatchedRig


def test_the_last_ready_model_is_kept_when_the_arm_relearns(tmp_path):
    rig = WatchedRig().get_ready()
    arm, keeper = rig.arm.truth, Keeper(rig.loop.settings, tmp_path, None)
    keeper.save(rig.loop).result()
    rig.change(camera_shift=(0.1, 0.0))
    assert rig.run_until("exploring", 5)
    rig.run(30, lambda: keeper.save_if_due(rig.loop, rig.now))
    assert rig.loop.state == "ready"
    keeper.close(rig.loop)
    (kept,) = (tmp_path / "kept").iterdir()
    assert str(kept) in keeper.take_problems()[0]
    poses = random_poses(arm, 100, np.random.default_rng(0))
    for path, truth in (kept, arm), (keeper.model_path, rig.arm.truth):
        assert forward_rms(truth, poses, ArmModel.load(path).forward(poses)) < 1


def test_a_loaded_arm_does_not_sink_when_its_learner_is_restarted(tmp_path):
    physics = dataclasses.replace(ARMS["vertical"], play=0.0)
    rig = WatchedRig(None, physics, autostart=False).get_ready()
    rig.reach(rig.arm.truth.hand([-0.7, 0.5]))
    before, poses = rig.arm.shafts, []
    keeper = Keeper(rig.loop.settings, tmp_path, None)
    for _ in range(5):
        keeper.close(rig.loop)
        keeper = Keeper(rig.loop.settings, tmp_path, None)
        rig.loop = keeper.start()
        rig.loop.enable(rig.now, True)
        rig.run(1.5, lambda: poses.append(rig.arm.shafts))
        assert rig.loop.state == "ready"
    keeper.close(rig.loop)
    assert np.abs(np.array(poses) - before).max() < 0.005
