# Two Dynamixel X servos (XL330, XL430, XM430 and so on) in any of the position modes.
# `arm-learning doctor --arm dynamixel --write my_arm.yaml` copies this file with your port,
# ids and limits. docs/physical-arm.md has the first run, and docs/reference.md every setting.
/**:
  ros__parameters:
    joints: [shoulder, elbow]  # from the base to the hand
    # Radians. 0 is the middle of the encoder's turn (tick 2048); it wraps at ±3.14.
    lower_limits: [-0.8, -1.0]
    upper_limits: [0.8, 1.0]
    max_speed: 0.5  # rad/s: gentle. Raise it once you trust the limits.

/**/servo_arm:
  ros__parameters:
    bus: dynamixel
    port: /dev/ttyUSB0
    baud_rate: 57600
    servo_ids: [1, 2]  # one for each joint
    # A longer arm's other servos are left alone, or held still by `hold_ids: [3, 4]`.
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
