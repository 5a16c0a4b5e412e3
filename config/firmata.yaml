# Two hobby servos on an Arduino that runs StandardFirmata. They have no encoders, so the limits
# and the start pose come from this file: begin narrow, and widen them as you see what is safe.
# docs/physical-arm.md has the first run, and docs/reference.md every setting.
/**:
  ros__parameters:
    joints: [shoulder, elbow]  # from the base to the hand
    # Radians, roughly: the pulse is 1500 µs + 600 µs × angle. The true curve is learned.
    lower_limits: [-1.0, -1.0]
    upper_limits: [1.0, 1.0]
    max_speed: 0.5  # rad/s: gentle. Raise it once you trust the limits.

/**/servo_arm:
  ros__parameters:
    bus: firmata
    port: /dev/ttyACM0
    pins: [9, 10]  # one for each joint; not 13, which Firmata pulses when it starts
    # PUT THE ARM HERE BEFORE YOU ENABLE IT: the servos go there at full speed when they wake.
    start_pose: [0.0, 0.0]  # 0 is the middle of a servo's travel

/**/tracker:
  ros__parameters:
    source: /dev/video0  # or "" and an image_topic, to use a camera driver
    marker: colour  # or aruco or apriltag, with a marker_id
    colour: green  # a sticker on the hand, in a colour that nothing else in view has

/**/learner:
  ros__parameters:
    encoders: false  # joint states repeat the commands, so blocking is detected by sight
    autostart: false  # nothing moves until you enable it
    # Poses to stay out of: shoulder from, to, elbow from, to; four more numbers for each box.
    # keep_out: [0.5, 0.8, 0.6, 1.0]
