"""Metadata lives here, not in pyproject.toml, whose [project] table breaks colcon."""

from glob import glob

from setuptools import find_packages, setup

NAME = "arm_learning"

# Real rclpy for machines with no ROS. Never install these over a sourced ROS installation.
ROS_PARTS = [
    "rmw-fastrtps-cpp",
    "diagnostic-msgs",
    "geometry-msgs",
    "nav-msgs",
    "rosgraph-msgs",
    "sensor-msgs",
    "std-srvs",
    "trajectory-msgs",
    "visualization-msgs",
]
CAMERA = ["opencv-python-headless>=4.5"]
BAGS = ["rosbags>=0.11"]
SERVOS = ["dynamixel-sdk", "pyfirmata2", "pyserial"]
SVG = ["svgelements"]
EXTRAS = {
    "ros": ["ros-rclpy==9.1.2", *(f"ros-{part}" for part in ROS_PARTS), *CAMERA],
    "jazzy": ["ros-jazzy-rclpy==7.1.6", *(f"ros-jazzy-{part}" for part in ROS_PARTS), *CAMERA],
    "camera": CAMERA,
    "bags": BAGS,
    "servos": SERVOS,
    "svg": SVG,
    "view": ["PyQt5<5.15.12"],  # 5.15.13 corrupts memory, in stock rqt too
    "test": ["pytest>=7", "hypothesis", "mujoco", "yourdfpy", *BAGS, *SERVOS, *SVG],
    "lint": ["ruff~=0.17.8", "mypy~=2.5.0", "types-PyYAML"],
    "colcon": ["colcon-common-extensions", "setuptools<80"],
    "bench": ["scikit-learn", "padasip", "filterpy", "roboticstoolbox-python"],
}

setup(
    name=NAME,
    version="0.1.0",
    description="An arm that learns its own kinematics by watching its hand",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={NAME: ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml", *glob("plugin.xml")]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
    ],
    install_requires=["numpy>=1.21", "scipy>=1.8", "matplotlib>=3.5", "Pillow", "PyYAML", "tqdm"],
    extras_require=EXTRAS,
    entry_points={
        "console_scripts": [
            f"arm-learning = {NAME}.cli:main",
            f"learner_node = {NAME}.ros.learner_node:main",
            f"sim_arm_node = {NAME}.ros.sim_arm_node:main",
            f"tracker_node = {NAME}.ros.tracker_node:main",
            f"servo_arm_node = {NAME}.ros.servo_arm_node:main",
            f"gz_bridge_node = {NAME}.ros.gz_bridge_node:main",
            f"gazebo_arm_node = {NAME}.ros.gazebo_arm_node:main",
            f"view_node = {NAME}.ros.view_window:main",
            f"plot_curves = {NAME}.ros.plot_curves:main",
        ]
    },
)
