"""Planar arms whose physics is MuJoCo's: weight, soft servos, stiction, ringing, play, a table."""

import dataclasses
import math

import numpy as np
import pytest

from arm_learning.sim.arm import SimArm

_STEP = 0.002  # s


@dataclasses.dataclass(frozen=True)
class Physics:
    """By default an SO-101's shoulder and elbow, seen from the side, on soft servos."""

    vertical: bool = True
    links: tuple[float, ...] = (0.116, 0.29)  # m
    masses: tuple[float, ...] = (0.103, 0.282)  # kg
    centres: tuple[float, ...] = (0.78, 0.53)  # of mass, as shares of the links
    #: Each link's heading from the one before, with its joint at 0. The first is from level.
    zeros: tuple[float, ...] = (0.9, -0.6)
    limits: tuple[float, ...] = (1.2, 1.5)  # rad either way
    gain: float = 8.0  # N·m/rad
    damping: float = 0.6  # N·m·s/rad; 0.15 rings
    friction: float = 0.052  # N·m
    most_torque: float = 2.9  # N·m
    play: float = math.radians(0.5)  # either way
    play_damping: float = 0.01  # N·m·s/rad
    table: float | None = None  # m, its height from the shoulder


ARMS = {
    "vertical": Physics(),
    "stiff": Physics(gain=300.0, damping=1.5),
    "slow": Physics(gain=60.0, damping=3.0),  # its motors give 0.7-1.2 rad/s
    "sticky": Physics(friction=0.4),
    "ringing": Physics(damping=0.15, friction=0.01),
    "hanging": Physics(zeros=(-1.3, 0.4)),
    "narrow": Physics(limits=(0.8, 1.0)),  # its play flips in one corner of the range only
    "horizontal": Physics(vertical=False, links=(0.2, 0.2), gain=12.0),
    "three joints": Physics(
        links=(0.116, 0.135, 0.16),
        masses=(0.103, 0.104, 0.178),
        centres=(0.78, 0.73, 0.4),
        zeros=(0.9, -0.6, -0.2),
        limits=(1.1, 1.2, 1.2),
    ),
}


def model_xml(physics):
    """The arm is in the x-y plane, and gravity either along -y or along the joints' axes."""
    bodies, motors, offset = "", "", 0.0
    parts = zip(physics.links, physics.masses, physics.centres, physics.zeros, strict=True)
    for joint, (link, mass, centre, zero) in enumerate(parts):
        play = (
            f'<joint name="play{joint}" range="{-physics.play} {physics.play}" armature="0.001" '
            f'damping="{physics.play_damping}" solreflimit="0.004 1" '
            'solimplimit="0.99 0.999 0.001"/>'
        )
        rod = mass * link**2 / 12
        bodies += f"""
        <body pos="{offset} 0 0" euler="0 0 {zero}">
          <joint name="motor{joint}" armature="0.028" damping="{physics.damping}"
                 frictionloss="{physics.friction}" solreffriction="0.004 1"
                 solimpfriction="0.999 0.9999 0.001"/>
          {play if physics.play else ""}
          <inertial pos="{centre * link} 0 0" mass="{mass}" diaginertia="{rod / 10} {rod} {rod}"/>
          <geom type="capsule" fromto="0 0 0 {link} 0 0" size="0.005" conaffinity="0"/>"""
        motors += (
            f'<position joint="motor{joint}" kp="{physics.gain}" '
            f'forcerange="{-physics.most_torque} {physics.most_torque}"/>'
        )
        offset = link
    table = (
        f'<geom type="plane" pos="0 {physics.table} 0" zaxis="0 1 0" size="1 1 1" conaffinity="1"/>'
    )
    locks = "".join(
        f'<joint joint1="motor{joint}" active="false" solref="0.004 1"/>'
        for joint in range(len(physics.links))
    )
    return f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{_STEP}" integrator="implicitfast"
              gravity="{"0 -9.81 0" if physics.vertical else "0 0 -9.81"}"/>
      <worldbody>
        {"" if physics.table is None else table}
        {bodies}<site name="hand" pos="{offset} 0 0"/>{"</body>" * len(physics.links)}
      </worldbody>
      <actuator>{motors}</actuator>
      <equality>{locks}</equality>
    </mujoco>"""


class MujocoArm(SimArm):
    """Only the encoders' steps and the camera are ours. It starts at rest, holding `pose` as its
    goal. `truth.hand` is the rigid arm in the middle of its play, for drawing targets.
    """

    def __init__(self, settings, physics=ARMS["vertical"], pose=None):
        self._mujoco = mujoco = pytest.importorskip("mujoco")
        self.physics = physics
        self.model = mujoco.MjModel.from_xml_string(model_xml(physics))
        self.data = mujoco.MjData(self.model)
        self._motors = self.model.jnt_qposadr[self.model.actuator_trnid[:, 0]]
        self._site = self.model.site("hand").id
        self._time = None
        self.configure(settings)
        draw = np.random.default_rng([settings.seed, 1])
        self.place(draw.uniform(*self.truth.limits.T) / 2 if pose is None else pose)
        mujoco.mj_step(self.model, self.data, round(3 / _STEP))

    @property
    def shafts(self):
        return self.data.qpos[self._motors]

    def place(self, pose):
        self.data.qpos[self._motors] = self.data.ctrl[:] = pose
        self.data.qvel[:] = 0

    def power(self, powered):
        """A servo that is not powered gives no torque, whatever its goal."""
        gains = self.physics.gain * np.array(powered, dtype=float)
        self.model.actuator_gainprm[:, 0], self.model.actuator_biasprm[:, 1] = gains, -gains

    def configure(self, settings):
        super().configure(dataclasses.replace(settings, wear=0.0, reversed_joints=(0,)))
        truth, physics = self.truth, self.physics
        truth.aim *= sum(physics.links) / truth.reach
        truth.links, truth.reach = np.array(physics.links), sum(physics.links)
        truth.gains[:], truth.biases = 1.0, np.array(physics.zeros)
        truth.limits = np.outer(physics.limits, [-1, 1])
        self.settings = settings
        self.model.site_pos[self._site, :2] = np.add((physics.links[-1], 0), settings.tool_offset)
        if settings.blocked and not self.data.eq_active.any():
            self.model.eq_data[:, 0] = self.shafts
        self.data.eq_active[:] = settings.blocked

    def write(self, now, angles):
        self._advance(now)
        self.data.ctrl[:] = angles

    def close(self):
        """The servos keep their goals."""

    def hand(self, now):
        self._advance(now)
        self._mujoco.mj_kinematics(self.model, self.data)
        return self.truth.pixels(self.data.site_xpos[self._site, :2])

    def contact_force(self):
        """Newtons, against the table."""
        total, force = 0.0, np.zeros(6)
        for contact in range(self.data.ncon):
            self._mujoco.mj_contactForce(self.model, self.data, contact, force)
            total += force[0]
        return total

    def _advance(self, now):
        self._time = now if self._time is None else self._time
        if (steps := round((now - self._time) / _STEP)) > 0:
            self._mujoco.mj_step(self.model, self.data, steps)
            self._time += steps * _STEP
