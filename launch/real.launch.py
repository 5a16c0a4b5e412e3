"""A physical arm: a node for each section of its config. Nothing moves until it is enabled."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from arm_learning.storage.configs import read_config


def node(executable, **options):
    return Node(
        package="arm_learning",
        executable=executable,
        namespace=LaunchConfiguration("namespace"),
        output="screen",
        **options,
    )


def arm_nodes(context):
    config = LaunchConfiguration("config").perform(context)
    sections = read_config(config, ("servo_arm", "tracker", "learner"))
    return [node(f"{name}_node", parameters=[config], on_exit=Shutdown()) for name in sections]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("config", description="written by `arm-learning doctor --write`"),
            DeclareLaunchArgument("namespace", default_value="", description="holds one arm"),
            DeclareLaunchArgument("plot", default_value="false", description="open rqt_plot"),
            DeclareLaunchArgument("view", default_value="false", description="open the live view"),
            OpaqueFunction(function=arm_nodes),
            node("plot_curves", condition=IfCondition(LaunchConfiguration("plot"))),
            node("view_node", condition=IfCondition(LaunchConfiguration("view"))),
        ]
    )
