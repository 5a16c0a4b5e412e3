"""Keeps a servo arm safe through lost replies, a lost port and faults. Time is an argument."""

import math

from arm_learning.devices.serial_port import PORT_ERRORS, NoReply
from arm_learning.devices.servo_arm import ServoArm, open_arm
from arm_learning.devices.servo_follower import Follower
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.devices.smart_registers import Originals
from arm_learning.errors import InputError

_BLIND_SECONDS, _BLIND_READS = 0.1, 3
_STALL_SECONDS = 0.25
_STEPS_A_CHECK = 3
# Longer than the learner's patience with joint states, so that it starts afresh from the pose.
_PAUSE_SECONDS = 0.5
_RETRY_SECONDS = 1.0
_REFUSAL_SECONDS = 0.1  # between looks at the servos' goals for a stream that is being refused


class ServoDriver:
    """One thread calls `step` and `inspect` in turn; others may set the public attributes.

    The servos are powered by the first command that is followed, and never let go.
    """

    def __init__(self, settings: ServoSettings) -> None:
        self.settings = settings
        self.follower = Follower(settings)
        #: While set, the arm is braked, and commands are refused for this reason.
        self.veto: str | None = None
        #: Stops the arm until a person has dealt with it and set `reset_wanted`.
        self.fault: str | None = None
        self.reset_wanted = False
        #: When the thread that delivers commands last ran, if that is another thread.
        self.listened_at = math.inf
        self.bad_replies = self._bad_in_a_row = self._steps = 0
        self._trouble: str | None = None  # passes by itself
        self._objection: str | None = None  # why the servos could not be powered
        self._pose: list[float] | None = None
        self._seen_at = self._stepped_at = self._paused_until = self._retry_at = -math.inf
        self._was_powered = self._just_engaged = self._interrupted = False
        self._originals: Originals = {}
        self._arm: ServoArm | None = self._open()

    @property
    def problem(self) -> str | None:
        return self.fault or self._trouble or self.veto or self._objection or self.follower.refusal

    @property
    def state(self) -> str:
        if self.follower.following and self.follower.guard:
            return "following commands"
        return "holding" if self._was_powered else "waiting for a first command"

    def health(self) -> dict[str, str]:
        arm = self._arm
        return arm.health() if arm else {}

    def step(self, now: float) -> list[float] | None:
        """One exchange with the servos. Returns the pose at `now`.

        There is none while the arm cannot be driven, so that the learner holds.
        """
        if self.reset_wanted and self.follower.at_rest:
            self._reset(now)
        if self._arm is None:
            self._reconnect(now)
            return None
        if self._just_engaged:  # that took many exchanges, and is no sign of trouble
            self._just_engaged, self._seen_at = False, now
        elif self.follower.guard:
            self._watch_for_delays(now)
        self._stepped_at = now
        try:
            # Reading comes first, since a goal can clear a servo's fault. With no encoders it
            # comes last, since the goal is the reading.
            if self.settings.encoders:
                fresh = self._sense(now, self._arm)
            self._drive(now, self._arm)
            if not self.settings.encoders:
                fresh = self._sense(now, self._arm)
        except PORT_ERRORS as error:
            self._lose_port(now, error)
            return None
        return self._pose if fresh and not (self.fault or self._trouble or self.veto) else None

    def inspect(self, now: float) -> None:
        """Call once the pose has been passed on: on a slow bus, this would make it late."""
        self._steps += 1
        if self._arm and not self._bad_in_a_row and self._steps % _STEPS_A_CHECK == 0:
            try:
                self._arm.inspect()
            except PORT_ERRORS as error:
                self._lose_port(now, error)

    def close(self) -> None:
        arm, self._arm = self._arm, None
        self._interrupt()
        self._pose = None
        if arm:
            arm.close()

    def _sense(self, now: float, arm: ServoArm) -> bool:
        pose = arm.read(now)
        if arm.alarm and not self.fault:
            self._set_fault(arm.alarm)
        if pose is None:
            self.bad_replies += 1
            self._bad_in_a_row += 1
            if now - self._seen_at > _BLIND_SECONDS and self._bad_in_a_row >= _BLIND_READS:
                self._pause(now, arm.read_error)
            return False
        self._pose, self._seen_at, self._bad_in_a_row = list(pose), now, 0
        if now >= self._paused_until and self.follower.guard is None:
            self._trouble = None
        return True

    def _watch_for_delays(self, now: float) -> None:
        """Pausing makes the learner hold for want of joint states, and not blame the arm."""
        late = now - self._stepped_at
        if max(late + self.follower.lateness, now - self.listened_at) > _STALL_SECONDS:
            self._pause(now, "the servo node stalled; is the computer overloaded?")
        if late > _STALL_SECONDS:  # they came to rest long ago, and braking would start them again
            self._interrupt()

    def _drive(self, now: float, arm: ServoArm) -> None:
        follower, halted = self.follower, bool(self.fault or self._trouble)
        allowed = not (halted or self.veto or self.reset_wanted)
        follower.consider(now, self._pose, allowed)
        if halted and follower.at_rest:
            self._interrupt()
            arm.disengage()
        elif goal := follower.step(now):
            arm.write(now, goal)
        elif self._pose and now >= self._retry_at:
            offered = allowed and follower.offered(now)
            if offered or self._interrupted:
                self._engage(now, arm, self._pose, offered)

    def _interrupt(self) -> None:
        """Our last goals may not have arrived, so the servos are asked for theirs afterwards."""
        self.follower.stop()
        self._interrupted = self._was_powered

    def _pause(self, now: float, why: str) -> None:
        self._pose, self._trouble, self._paused_until = None, why, now + _PAUSE_SECONDS

    def _open(self) -> ServoArm:
        try:
            return open_arm(self.settings, self._originals)
        except PORT_ERRORS as error:
            raise InputError(f"cannot use {self.settings.port}: {error}") from error

    def _engage(self, now: float, arm: ServoArm, pose: list[float], offered: bool) -> None:
        follower = self.follower
        try:
            # Servos that still hold are taken up at once, since they may be left pushing.
            resumes = self._interrupted and arm.holds()
            if resumes or (offered and follower.takes_up(now, arm.starting_goal(now), pose)):
                follower.start(now, arm.engage(now))
                self._was_powered = True
            elif offered:
                self._retry_at = now + _REFUSAL_SECONDS
            self._objection, self._interrupted = None, False
        except InputError as error:
            wait = 0.0 if isinstance(error, NoReply) else _RETRY_SECONDS
            self._objection, self._retry_at = str(error), now + wait
            follower.stop()
        self._just_engaged = True

    def _set_fault(self, cause: str) -> None:
        place = "" if self.settings.encoders else "put the arm at start_pose and "
        self.fault = f"{cause}. Then {place}call the servo node's reset service"

    def _lose_port(self, now: float, error: BaseException) -> None:
        self.close()
        self._trouble = f"lost {self.settings.port} ({error}); plug it back in"
        self._retry_at = now + _RETRY_SECONDS
        if self._was_powered and not self.settings.encoders:  # its pose is now anybody's guess
            self._set_fault(self._trouble)

    def _reset(self, now: float) -> None:
        self.close()
        self.fault = self._objection = None
        self._was_powered = self._interrupted = False
        self._trouble, self._retry_at, self.reset_wanted = "reconnecting", now, False

    def _reconnect(self, now: float) -> None:
        if self.fault or now < self._retry_at:
            return
        try:
            self._arm = self._open()
            self._paused_until = now + _PAUSE_SECONDS
        except InputError as error:
            self._trouble, self._retry_at = str(error), now + _RETRY_SECONDS
