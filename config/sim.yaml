# The built-in arm and its learner. docs/reference.md lists every setting.
/**:
  ros__parameters:
    joints: [shoulder, elbow]

/**/learner:
  ros__parameters:
    lower_limits: [-1.5, -2.2]
    upper_limits: [1.5, 2.2]
    max_speed: 2.0
    autostart: true  # only ever for a simulator
    start_fresh: true

/**/sim_arm:
  ros__parameters:
    wear: 1.0
    camera_delay: 0.12
    stamp_error: -0.6
    outliers: 0.05
