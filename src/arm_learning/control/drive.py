"""The moving half of the loop: one stream of commands at a time, and what the arm makes of it."""

from collections.abc import Callable

from arm_learning.control.following import FollowWatch, NotFollowing
from arm_learning.control.joint_history import JointHistory
from arm_learning.control.limits import ArmLimits
from arm_learning.control.servo_model import ServoModel
from arm_learning.control.setpoint import Setpoint
from arm_learning.control.stream import Stream, Task
from arm_learning.models.learner import State, Vector


class Drive:
    def __init__(self, arm: ArmLimits) -> None:
        self._arm = arm
        self._servos = ServoModel(len(arm.joints))
        self.setpoint = Setpoint(arm, self._servos)
        self.stream: Stream | None = None
        self.watch: FollowWatch

    def start(self, now: float, pose: Vector) -> Stream:
        self.stream = Stream(self._arm, self._servos, self.setpoint.for_pose(pose), pose, now)
        self.watch = FollowWatch(self.stream)
        return self.stream

    def commanded(self, stream: Stream) -> list[float]:
        """The command that is now sent."""
        self.watch.commanded()
        self.setpoint.commanded(stream.now, stream.guard.position)
        return stream.guard.position

    def measured(self, now: float, joints: JointHistory, busy: bool) -> NotFollowing | None:
        """Take a reading. An arm that moves while it is not `busy` is being pushed."""
        self.setpoint.measured(now, joints)
        if not (self.stream and joints.pose):
            return None
        problem = self.watch.problem(now, joints.stamp, joints.pose)
        if busy and not problem:
            self._servos.observe(now, self.stream.guard.position, joints.pose, self.watch.hiccup)
        return problem

    def back_off(self, stream: Stream, where: Callable[[], Vector]) -> Task[None]:
        """Brake, and leave no servo straining against what holds the arm `where` it is."""
        while not stream.guard.at_rest:
            yield None
        yield from stream.ease(self.watch.slack_pose(where()))

    def state(self) -> State:
        return {"servos": self._servos.state(), "setpoint": self.setpoint.state()}

    def restore(self, state: State) -> None:
        self._servos.restore(state["servos"])
        self.setpoint.restore(state["setpoint"])
