# An SO-101 or SO-100 that LeRobot has calibrated, as an arm of two joints. Its shoulder and elbow
# move the hand in an upright plane, so THE CAMERA LOOKS FROM THE SIDE. The other four servos hold.
# `arm-learning doctor --arm feetech --ids 2,3 --write my_arm.yaml` copies this file with your port,
# ids and limits, for this or any other arm of Feetech STS servos.
# docs/physical-arm.md has the first run, and docs/reference.md every setting.
/**:
  ros__parameters:
    joints: [shoulder, elbow]  # from the base to the hand
    # Radians. 0 is the middle of the encoder's turn (tick 2048); it wraps at ±3.14.
    # An SO-101 at 0, 0 has its upper arm upright and its forearm level. With the wrist straight,
    # the limits that ship keep the maker's model of it off the table.
    lower_limits: [-1.2, -1.0]
    upper_limits: [0.1, 0.4]
    max_speed: 0.5  # rad/s: gentle. Raise it once you trust the limits.

/**/servo_arm:
  ros__parameters:
    bus: feetech
    port: /dev/ttyACM0
    baud_rate: 1000000
    servo_ids: [2, 3]  # one for each joint
    hold_ids: [1, 4, 5, 6]  # held where they are at the enable; any others are left alone
    max_temperature: 65.0  # °C

/**/tracker:
  ros__parameters:
    source: /dev/video0  # or "" and an image_topic, to use a camera driver
    marker: colour  # or aruco or apriltag, with a marker_id
    colour: green  # a sticker on the hand, in a colour that nothing else in view has

/**/learner:
  ros__parameters:
    autostart: false  # nothing moves until you enable it
    # Poses to stay out of: shoulder from, to, elbow from, to; four more numbers for each box.
    # keep_out: [0.5, 0.8, 0.6, 1.0]
