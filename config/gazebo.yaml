# The nodes around the Gazebo arm. Only the learner follows simulated time: each node that does
# pays for every tick of /clock, and the others just pass stamps on.
/**:
  ros__parameters:
    joints: [shoulder, elbow]
    lower_limits: [-1.5, -2.2]
    upper_limits: [1.5, 2.2]
    max_speed: 2.0

/**/learner:
  ros__parameters:
    use_sim_time: true
    autostart: true  # only ever for a simulator
    start_fresh: true

/**/tracker:
  ros__parameters:
    colour: red

/**/gazebo_arm:
  ros__parameters:
    use_sim_time: false

/**/gz_bridge:
  ros__parameters:
    config_file: ""  # config/gazebo_bridge.yaml
