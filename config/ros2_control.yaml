# An arm that already runs under ros2_control, with a tracker of your own. Start those first.
# `arm-learning doctor --arm ros2_control --joints A,B --write my_arm.yaml` copies this file with
# your limits. docs/ros2-control.md has the first run, and docs/reference.md every setting.
/**:
  ros__parameters:
    allow_remote_hosts: false  # true if the driver or tracker is on another computer

/**/learner:
  ros__parameters:
    joints: [shoulder, elbow]  # the controller's other joints are held where they are
    lower_limits: [-0.8, -1.0]  # rad
    upper_limits: [0.8, 1.0]
    max_speed: 0.5  # rad/s: gentle. Raise it once you trust the limits.
    autostart: false  # nothing moves until you enable it
    # Poses to stay out of: shoulder from, to, elbow from, to; four more numbers for each box.
    # keep_out: [0.5, 0.8, 0.6, 1.0]

    command_output: joint_trajectory  # the kind of controller, which the doctor finds out
    controller: /joint_trajectory_controller  # as `ros2 control list_controllers` names it

    hand_topic: hand_position  # any type with a point in it, such as a PoseStamped
    dims: 2  # 3 if the tracker gives 3-D positions and the hand moves in z too
    # For apriltag_ros, in pixels:
    # hand_topic: /detections
    # hand_marker_id: 4
    # For a TF frame, in place of a topic:
    # hand_frame: tag36h11:4
    # hand_reference_frame: camera

# With a plain webcam and no tracker, add ours:
# /**/tracker:
#   ros__parameters:
#     source: /dev/video0
#     colour: green
