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
            node("sim_arm_node", parameters=[config, {"seed": seed}], on_exit=Shutdown()),
            node("learner_node", parameters=[config, {"method": method}], on_exit=Shutdown()),
            node("plot_curves", condition=IfCondition(LaunchConfiguration("plot"))),
            node("view_node", condition=IfCondition(LaunchConfiguration("view"))),
        ]
    )
