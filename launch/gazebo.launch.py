"""The arm in Gazebo, learning from a rendered camera."""

import atexit
import shutil
import tempfile
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnProcessIO
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from arm_learning.sim import gazebo
from arm_learning.sim.gazebo_models import DEFAULT_MODEL, MODELS, URDF, write_model
from arm_learning.storage.share import config_path


def generate_launch_description():
    windows = str(gazebo.has_display()).lower()
    arguments = [
        DeclareLaunchArgument("namespace", default_value="gazebo", description="of all nodes"),
        DeclareLaunchArgument(
            "model", default_value=DEFAULT_MODEL, choices=list(MODELS), description="the arm"
        ),
        DeclareLaunchArgument("method", default_value="auto", description="the learning method"),
        DeclareLaunchArgument("gui", default_value=windows, description="Gazebo's window"),
        DeclareLaunchArgument("plot", default_value=windows, description="curves in rqt_plot"),
        DeclareLaunchArgument("view", default_value=windows, description="click-to-reach window"),
        DeclareLaunchArgument("rviz", default_value="false", description="the arm in RViz"),
        DeclareLaunchArgument(
            "allow_remote_hosts", default_value="false", description="to reach the nodes"
        ),
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=processes)])


def processes(context):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    world = write_model(LaunchConfiguration("model").perform(context), folder)
    remote = ParameterValue(LaunchConfiguration("allow_remote_hosts"), value_type=bool)
    config = str(config_path("gazebo.yaml"))
    environment = gazebo.environment()

    def node(package, executable, *parameters, only_if=None, **options):
        """A window may be closed. Anything else takes the rest with it when it ends."""
        return Node(
            package=package,
            executable=executable,
            namespace=LaunchConfiguration("namespace"),
            parameters=[*parameters, {"allow_remote_hosts": remote}],
            output="screen",
            condition=only_if and IfCondition(LaunchConfiguration(only_if)),
            on_exit=None if only_if else stop_when_gone(executable),
            **options,
        )

    server = ExecuteProcess(
        cmd=gazebo.server_command(world),
        name="gazebo",
        additional_env=environment,
        output="screen",
        on_exit=stop_when_gone("Gazebo"),
    )
    window = ExecuteProcess(
        cmd=gazebo.window_command(),
        name="gazebo_window",
        additional_env=environment,
        condition=IfCondition(LaunchConfiguration("gui")),
    )
    bridge = ("arm_learning", "gz_bridge_node")
    if gazebo.find_ros_gz_bridge():
        bridge = ("ros_gz_bridge", "parameter_bridge")
    topics = {"config_file": str(config_path("gazebo_bridge.yaml"))}
    urdf = {"robot_description": (folder / URDF).read_text(encoding="utf-8")}
    method = {"method": ParameterValue(LaunchConfiguration("method"), value_type=str)}
    sim_time = {"use_sim_time": True}
    rviz = ["-d", str(config_path("learning.rviz"))]
    watch = OnProcessIO(target_action=server, on_stdout=stop_if_fatal, on_stderr=stop_if_fatal)
    return [
        # These come first, so that if they are not installed nothing has been started.
        node("rviz2", "rviz2", sim_time, arguments=rviz, only_if="rviz"),
        node("robot_state_publisher", "robot_state_publisher", urdf, sim_time, only_if="rviz"),
        RegisterEventHandler(watch),
        server,
        window,
        node(*bridge, topics, additional_env={"GZ_IP": environment["GZ_IP"]}),
        node("arm_learning", "gazebo_arm_node", config),
        node("arm_learning", "tracker_node", config),
        node("arm_learning", "learner_node", config, method),
        node("arm_learning", "plot_curves", only_if="plot"),
        node("arm_learning", "view_node", only_if="view"),
    ]


def stop(reason):
    return [LogInfo(msg=f"stopping: {reason}"), Shutdown(reason=reason)]


def stop_when_gone(name):
    return lambda event, context: None if context.is_shutdown else stop(f"{name} has ended")


def stop_if_fatal(event):
    problem = gazebo.fatal_problem(event.text.decode(errors="replace"))
    return stop(problem) if problem else None
