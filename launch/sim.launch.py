"""The built-in arm and its learner."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare


def generate_launch_description():
    config = LaunchConfiguration("config")
    default = PathJoinSubstitution([FindPackageShare("arm_learning"), "config", "sim.yaml"])
    method = ParameterValue(LaunchConfiguration("method"), value_type=str)
    seed = ParameterValue(LaunchConfiguration("seed"), value_type=int)
    remote = ParameterValue(LaunchConfiguration("allow_remote_hosts"), value_type=bool)

    def arm_node(executable, **values):
        parameters = [config, {"allow_remote_hosts": remote, **values}]
        return node(executable, parameters=parameters, on_exit=Shutdown())

    def node(executable, **options):
        return Node(
            package="arm_learning",
            executable=executable,
            namespace=LaunchConfiguration("namespace"),
            output="screen",
            **options,
        )

    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value="sim", description="holds one arm"),
            DeclareLaunchArgument("method", default_value="auto", description="the learner"),
            DeclareLaunchArgument("seed", default_value="0", description="draws the hidden arm"),
            DeclareLaunchArgument("plot", default_value="false", description="open rqt_plot"),
            DeclareLaunchArgument("view", default_value="false", description="open the live view"),
            DeclareLaunchArgument("config", default_value=default, description="parameter file"),
            DeclareLaunchArgument(
                "allow_remote_hosts", default_value="false", description="to reach the nodes"
            ),
            arm_node("sim_arm_node", seed=seed),
            arm_node("learner_node", method=method),
            node("plot_curves", condition=IfCondition(LaunchConfiguration("plot"))),
            node("view_node", condition=IfCondition(LaunchConfiguration("view"))),
        ]
    )
