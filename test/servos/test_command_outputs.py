import math
from importlib.util import find_spec

import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from arm_learning.errors import InputError
from arm_learning.ros.command_outputs import make_command_output
from arm_learning.ros.io_settings import CommandSettings
from fake_controller import FakeController, seconds

ARM = {"joints": ["j1", "j2"], "lower_limits": [-1, -1], "upper_limits": [1, 1]}
SIX = {"j2": 0.2, "j3": 0.3, "j1": 0.1, "j6": 0.6, "j4": 0.4, "j5": 0.5}
KINDS = ["forward_position", "joint_trajectory"]


def output_to(ros, kind, pose=SIX, interface="position"):
    controller = FakeController(ros.node, pose, interface, kind)
    settings = CommandSettings(**ARM, command_output=kind, controller="/probe")
    output = make_command_output(ros.node, settings, settings.joints)
    return output, controller


def ready_output(ros, kind, **options):
    output, controller = output_to(ros, kind, **options)
    output.see(sorted(SIX), [SIX[name] for name in sorted(SIX)])
    ros.wait_for(lambda: output.problem() is None, "the controller's joints")
    return output, controller


def test_joint_commands_carry_names_positions_and_time(ros):
    output = make_command_output(ros.node, CommandSettings(**ARM), ARM["joints"])
    assert "nothing subscribes to /joint_commands" in output.problem()
    messages = ros.record(JointState, "joint_commands")
    ros.wait_for(lambda: output.problem() is None, "the subscriber")
    output.send(12.5, [0.1, 0.2], [0, 0])
    ros.wait_for(lambda: messages, "the command")
    assert (messages[0].name, list(messages[0].position)) == (["j1", "j2"], [0.1, 0.2])
    assert seconds(messages[0].header.stamp) == 12.5


@pytest.mark.parametrize("kind", KINDS)
def test_commands_follow_the_controllers_order_and_other_joints_hold_still(ros, kind):
    output, controller = ready_output(ros, kind, interface="")
    output.send(0, [0.11, 0.22], [0.5, -0.1])
    output.see(["j3"], [0.25])  # sagging must not be followed
    output.send(0, [0.12, 0.23], [0.0, 0.0])
    output.restart()
    output.send(0, [0.12, 0.23], [0.0, 0.0])
    output.see(["j3"], [0.9])  # but somebody else's move must
    output.restart()
    output.send(0, [0.12, 0.23], [0.0, 0.0])
    ros.wait_for(lambda: len(controller.commands) == 4, "four commands")
    assert controller.commands == [
        SIX | {"j1": 0.11, "j2": 0.22},
        SIX | {"j1": 0.12, "j2": 0.23},
        SIX | {"j1": 0.12, "j2": 0.23},
        SIX | {"j1": 0.12, "j2": 0.23, "j3": 0.9},
    ]


def test_a_stream_that_paused_is_not_taken_up_again(ros):
    output, controller = ready_output(ros, "forward_position")
    for now, angle in (0.0, 0.1), (3.0, 0.2), (3.01, 0.3):
        output.send(now, [angle, 0.0], [0.0, 0.0])
    assert "paused for 3.0 s" in output.problem()
    output.restart()
    output.send(4.0, [0.4, 0.0], [0.0, 0.0])
    ros.wait_for(lambda: len(controller.commands) > 1, "the next stream")
    assert [command["j1"] for command in controller.commands] == [0.1, 0.4]


def test_after_a_short_pause_the_arm_is_not_called_back_from_its_ramp(ros):
    output, controller = ready_output(ros, "joint_trajectory")
    output.send(0.0, [0.0, 0.0], [0.0, -0.5])
    for tick in range(1, 8):
        output.send(0.2 + 0.01 * tick, [0.0, -0.01 * tick], [0.0, -0.5])
    ros.wait_for(lambda: controller.commands and controller.commands[-1]["j2"] < -0.065, "the end")
    sent = [command["j2"] for command in controller.commands]
    assert sent == pytest.approx([0, -0.05, -0.06, -0.07])


def test_a_switch_that_was_not_announced_is_found_from_the_managers_reports(ros):
    output, controller = ready_output(ros, "forward_position")
    ros.node.create_subscription(Float64MultiArray, "scaled_controller/commands", print, 1)
    controller.active = False
    ros.wait_for(output.problem, "the report")
    assert "/probe is inactive" in output.problem() and "scaled_controller" in output.problem()


def test_an_inactive_namesake_under_another_manager_does_not_stop_the_arm(ros):
    output, controller = ready_output(ros, "forward_position")
    reports = ros.record(DiagnosticArray, "/diagnostics")
    ros.node.create_timer(0.2, lambda: controller.report("inactive"))
    ros.wait_for(lambda: output.problem() or len(reports) > 30, "both managers' reports")
    assert output.problem() is None


def test_a_controller_whose_manager_is_silent_is_still_driven(ros):
    output, controller = output_to(ros, "forward_position", {"j1": 0.0, "j2": 0.0})
    controller.reporting.cancel()
    ros.wait_for(lambda: "not yet known to be active" in output.problem(), "the joints")
    ros.wait_for(lambda: output.problem() is None, "the wait for a report to end")


@pytest.mark.skipif(bool(find_spec("control_msgs")), reason="needs control_msgs to be missing")
@pytest.mark.parametrize("source", ["hardware", "topic"])
def test_a_speed_scaling_that_cannot_be_read_stops_the_arm(ros, source):
    output, _ = ready_output(ros, "joint_trajectory")
    ros.node.declare_parameter("speed_scaling.initial_scaling_factor", 0.4)
    ros.wait_for(lambda: output.problem() or output.speed_scale == 0.4, "the initial factor")
    if source == "hardware":
        ros.node.declare_parameter("speed_scaling.state_interface", "speed_scaling/factor")
    else:
        ros.node.create_publisher(Float64, "~/speed_scaling_input", 1)
    ros.wait_for(output.problem, "the refusal")
    assert "install control_msgs" in output.problem()


def test_trajectories_are_never_rejected_and_end_at_rest_within_limits(ros):
    output, controller = ready_output(ros, "joint_trajectory")
    cases = [([0, 0], [0, 0]), ([0.999, 0], [0.05, 0.5]), ([1.2, -1], [-0.1, -1e-12])]
    for positions, velocities in cases:
        output.restart()
        output.send(0, positions, velocities)
    ros.wait_for(lambda: len(controller.trajectories) == len(cases), "the trajectories")
    assert not controller.rejections
    ends = [trajectory.points[-1].positions for trajectory in controller.trajectories]
    assert [end[2] for end in ends] == pytest.approx([0, 1, 1.198])
    assert [end[0] for end in ends] == pytest.approx([0, 0.05, -1])


@pytest.mark.parametrize(
    ("pose", "interface", "cause"),
    [
        (SIX, "velocity", "commands velocity, not position"),
        ({"j1": 0.0, "wrist": 0.0}, "position", "does not drive j2"),
        (SIX, "position", "position of j3, j6, j4, j5"),
    ],
)
def test_nothing_is_sent_to_a_controller_that_does_not_fit(ros, pose, interface, cause):
    output, controller = output_to(ros, "forward_position", pose, interface)
    output.see(["j1", "j2", "j3"], [0.0, 0.0, math.nan])
    assert "has not told its joints" in output.problem()
    ros.wait_for(lambda: cause in output.problem(), cause)
    output.send(0, [0.0, 0.0], [0.0, 0.0])
    ros.spin(0.1)
    assert not controller.commands and not controller.rejections


@pytest.mark.parametrize(
    "values",
    [
        {"controller": "/arm"},
        {"command_output": "forward_position"},
        {"command_output": "forward_position", "controller": "my arm"},
    ],
)
def test_half_given_controller_settings_are_refused(values):
    with pytest.raises(InputError, match="controller"):
        CommandSettings(**ARM, **values)
