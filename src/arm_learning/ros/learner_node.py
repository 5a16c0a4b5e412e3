"""`learner_node`: messages in, calls to the control loop, messages out."""

import os
import time
from concurrent.futures import Future as Saving
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PointStamped
from nav_msgs.msg import Path as PathMessage
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from arm_learning.control.events import Event, Notice, Reach, Sample, Score
from arm_learning.control.health import Topics
from arm_learning.models.options import ModelOptions
from arm_learning.ros.command_outputs import make_command_output
from arm_learning.ros.hand_inputs import subscribe_hand
from arm_learning.ros.learner_outputs import Curves, LatchedText, PointOutput
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.ros.learner_status import LearnerStatus
from arm_learning.ros.markers import ScenePublisher
from arm_learning.ros.millimetres import MillimetreTopics
from arm_learning.ros.node import INPUT_QOS, ConfiguredNode, seconds_of, stamp_of, steady_timer
from arm_learning.ros.other_commander import OtherCommander
from arm_learning.ros.rivals import Rivals
from arm_learning.ros.spin import run_node
from arm_learning.storage.keeper import Keeper

_TICK, _HOUSEKEEPING = 0.01, 0.1  # s
# Learning stops taking new pieces of work this long after each command.
_WORK_SECONDS = 0.003
_NO_CLOCK = "use_sim_time is set, but nothing has arrived on /clock"


class LearnerNode(ConfiguredNode[LearnerSettings]):
    def __init__(self, **node_options: Any) -> None:
        super().__init__("learner", LearnerSettings, **node_options)
        settings = self.settings
        self._hand = subscribe_hand(self, settings, settings.dims, self._on_hand)
        self._keeper = self._make_keeper()
        topics = Topics(self.resolve_topic_name("joint_states"), self._hand.topic)
        self.loop = self._keeper.start(topics, bool(settings.state_dir or not settings.start_fresh))
        self._rival_methods = [m for m in dict.fromkeys(settings.compare) if m != settings.method]
        self._rivals = self._start_rivals()
        self._saves: list[tuple[Saving[str | None], Future]] = []
        self._changes = 0
        self._shown_goal: object = None

        self._commands = make_command_output(self, settings, settings.joints)
        self._other_commander = OtherCommander(self, self._commands.topic, settings.joints)
        self._predicted = PointOutput(self, "predicted_hand")
        self._goal = PointOutput(self, "learning/goal")
        self._curves = Curves(self, settings.method, self._rival_methods)
        self._state = LatchedText(self, "learning/state")
        self._reason = LatchedText(self, "learning/reason")
        self._scene = ScenePublisher(self, driver=settings.method, frame=settings.marker_frame)
        self._millimetres = MillimetreTopics(self, self.loop) if settings.known_length else None
        self._status = LearnerStatus(self, self.loop)

        self.create_subscription(JointState, "joint_states", self._on_joints, INPUT_QOS)
        self.create_subscription(PointStamped, "target", self._on_target, INPUT_QOS)
        self.create_subscription(PathMessage, "path", self._on_path, INPUT_QOS)
        self.create_service(SetBool, "~/enable", self._enable)
        self.create_service(Trigger, "~/explore", self._explore)
        self.create_service(Trigger, "~/reset", self._reset)
        # In the timers' group, a save that awaits the disk would stop the commands.
        self.create_service(Trigger, "~/save", self._save, callback_group=ReentrantCallbackGroup())
        self.create_timer(_TICK, self._tick)
        # On a steady clock, so that a missing /clock can be reported.
        steady_timer(self, _HOUSEKEEPING, self._housekeep)
        model = self.loop.model
        resumed = f"resumed {model.samples} samples from" if model.samples else "will save to"
        self.get_logger().info(
            f"{resumed} {self._keeper.model_path}; log: {self._keeper.log.folder}"
        )
        self._housekeep()

    def _make_keeper(self) -> Keeper:
        settings = self.settings
        ros_home = Path(os.environ.get("ROS_HOME") or "~/.ros")
        # A dot cannot be in a ROS name, so no two namespaces share a folder or nest.
        namespace = self.get_namespace().strip("/").replace("/", ".") or "root.namespace"
        state_dir = Path(settings.state_dir or ros_home / "arm_learning" / namespace)
        return Keeper(settings, state_dir, Path(settings.run_dir) if settings.run_dir else None)

    def _start_rivals(self) -> Rivals | None:
        if not self._rival_methods:
            return None
        options = ModelOptions.picked_from(self.settings)
        return Rivals(self._rival_methods, self.settings.limits, options)

    def _on_joints(self, message: JointState) -> None:
        loop, stamp = self.loop, message.header.stamp
        self._commands.see(message.name, message.position)
        if loop.on_joints(self.now(), seconds_of(stamp), message.name, message.position):
            self._predicted.publish(stamp, self._hand.frame, loop.predicted_hand())

    def _on_hand(self, stamp: float, position: list[float]) -> None:
        self.loop.on_hand(self.now(), stamp, position)

    def _on_target(self, message: PointStamped) -> None:
        point = message.point
        self.loop.on_target(self.now(), [point.x, point.y, point.z])

    def _on_path(self, message: PathMessage) -> None:
        places = (each.pose.position for each in message.poses)
        self.loop.on_path(self.now(), [[at.x, at.y, at.z] for at in places])

    def _enable(self, request: SetBool.Request, reply: SetBool.Response) -> SetBool.Response:
        refusal = self.loop.enable(self.now(), request.data)
        reply.success = not refusal
        reply.message = refusal or ("enabled" if request.data else "disabled")
        return reply

    def _explore(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        refusal = self.loop.explore(self.now())
        reply.success, reply.message = not refusal, refusal or "exploring"
        return reply

    def _reset(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        kept = self._keeper.set_aside(self.loop)
        self.loop.reset(self.now(), self._keeper.fresh_model())
        self._scene.clear()
        self._curves.publish("samples", 0)
        if self._rivals:
            self._rivals.restart()
        reply.success = True
        reply.message = f"reset; the old model is kept as {kept}" if kept else "reset"
        return reply

    async def _save(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        """Replies once the model is on the disk; commands go on meanwhile."""
        failure: str | None = "nothing has been learned yet"
        if self.loop.model.samples:
            done: Future = Future(executor=self.executor)
            self._saves.append((self._keeper.save(self.loop), done))
            failure = await done
        reply.success, reply.message = not failure, failure or str(self._keeper.model_path)
        return reply

    def _tick(self) -> None:
        loop, now = self.loop, self.now()
        if self._commands.cut:
            loop.obstacle = self._commands.cut
            loop.drive.setpoint.forget_command()
        if loop.stream is None:
            self._commands.restart()
        command = loop.tick(now)
        if command is not None and loop.stream:
            self._commands.send(now, command, loop.stream.guard.velocity)
            loop.drive.setpoint.commanded(now, self._commands.ramp_end or command)
            self._other_commander.sent()
        deadline = time.perf_counter() + _WORK_SECONDS
        while loop.work() and time.perf_counter() < deadline:
            pass
        for event in loop.take_events():
            self._handle(event)
        if loop.target is not self._shown_goal:
            self._shown_goal = loop.target
            if loop.target is not None:
                self._goal.publish(stamp_of(now), self._hand.frame, loop.target.tolist())
        if self._state.update(loop.state):
            self._report()

    def _handle(self, event: Event) -> None:
        self._keeper.log.add(event)
        self._scene.add(event)
        if self._millimetres:
            self._millimetres.add(event)
        if isinstance(event, Sample) and self._rivals:
            self._rivals.add(event)
        elif isinstance(event, Score):
            self._curves.score(event)
        elif isinstance(event, Reach):
            self._curves.publish("reach_error", event.miss)
        elif isinstance(event, Notice):
            self._status.notice(event)

    def _housekeep(self) -> None:
        loop, now = self.loop, self.now()
        loop.obstacle = self._other_commander.problem() or self._commands.problem()
        loop.speed_scale = self._commands.speed_scale
        self._keeper.save_if_due(loop, time.monotonic())
        for problem in self._keeper.take_problems():
            self._status.notice(Notice(now, problem, warning=True))
        self._answer_saves()
        for event in self._rivals.exchange(now) if self._rivals else ():
            self._handle(event)
        if self._changes != loop.changes:
            self._changes = loop.changes
            self._scene.forget_places()
        ready = loop.study.accuracy is not None
        target = None if loop.target is None else loop.target.tolist()
        self._scene.publish(loop.model, loop.angles, target, ready=ready, recent=loop.study.recent)
        self._state.update(loop.state)
        self._report()

    def _answer_saves(self) -> None:
        waiting, self._saves = self._saves, []
        for saving, done in waiting:
            if saving.cancelled():  # overtaken by a newer save
                self._saves.append((self._keeper.save(self.loop), done))
            elif saving.done():
                done.set_result(saving.result())
            else:
                self._saves.append((saving, done))

    def _report(self) -> None:
        now = self.now()
        silence = self.loop.health.everything(now) if now else _NO_CLOCK
        reason = self._status.reason([silence, silence and self._hand.problem()])
        self._reason.update(reason)
        extras: dict[str, object] = {}
        if self._rivals:
            extras["samples waiting for compared methods"] = self._rivals.backlog
            extras["samples skipped by compared methods"] = self._rivals.skipped
        self._status.update(reason, bool(silence or self.loop.obstacle), extras)

    def wind_down(self) -> bool:
        self.loop.enable(self.now(), False)
        return self.loop.stream is None

    def close(self) -> None:
        self._keeper.close(self.loop)
        for problem in self._keeper.take_problems():
            self.get_logger().error(problem)
        if self._rivals:
            self._rivals.close()


def main() -> int:
    return run_node(LearnerNode)
