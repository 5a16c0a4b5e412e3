<?xml version="1.0"?>
<!-- The arm, for both Gazebo and RViz. The learner never reads this file. -->
<robot name="arm">
  <link name="world"/>

  <joint name="mount" type="fixed">
    <parent link="world"/>
    <child link="base"/>
    <origin xyz="0 0 0"/>
  </joint>
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.02"/>
      <mass value="1.0"/>
      <inertia ixx="6.4e-4" iyy="6.4e-4" izz="1.0e-3" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.02"/>
      <geometry><cylinder radius="0.045" length="0.04"/></geometry>
      <material name="graphite"><color rgba="0.2 0.2 0.22 1"/></material>
    </visual>
  </link>

  <!-- Damping stands for a servo's gearbox. The physics engine integrates it implicitly, which
       keeps stiff position control stable at a step as long as 10 ms. -->
  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0.05"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.7" upper="1.7" effort="16" velocity="6"/>
    <dynamics damping="3.2"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.125 0 0"/>
      <mass value="0.3"/>
      <inertia ixx="5.0e-5" iyy="2.1e-3" izz="2.14e-3" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0.125 0 0"/>
      <geometry><box size="0.29 0.04 0.02"/></geometry>
      <material name="blue"><color rgba="0.2 0.4 0.75 1"/></material>
    </visual>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.25 0 0.02"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.4" upper="2.4" effort="8" velocity="6"/>
    <dynamics damping="1.5"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0.1 0 0"/>
      <mass value="0.2"/>
      <inertia ixx="3.3e-5" iyy="9.7e-4" izz="9.9e-4" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0.1 0 0"/>
      <geometry><box size="0.24 0.04 0.02"/></geometry>
      <material name="silver"><color rgba="0.85 0.85 0.85 1"/></material>
    </visual>
  </link>

  <joint name="wrist" type="fixed">
    <parent link="forearm"/>
    <child link="hand"/>
    <origin xyz="0.2 0 0.011"/>
  </joint>
  <link name="hand">
    <inertial>
      <mass value="0.01"/>
      <inertia ixx="8.1e-7" iyy="8.1e-7" izz="1.6e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.0005"/>
      <geometry><cylinder radius="0.018" length="0.001"/></geometry>
      <material name="red"><color rgba="0.9 0.03 0.03 1"/></material>
    </visual>
  </link>

  <gazebo>
    <!-- The controllers' default topics have a token that is a number, which ROS forbids. -->
    <plugin filename="gz-sim-joint-position-controller-system"
            name="gz::sim::systems::JointPositionController">
      <joint_name>shoulder</joint_name>
      <topic>/arm/shoulder/cmd_pos</topic>
      <p_gain>80</p_gain>
      <i_gain>0</i_gain>
      <d_gain>0</d_gain>
      <cmd_min>-16</cmd_min>
      <cmd_max>16</cmd_max>
    </plugin>
    <plugin filename="gz-sim-joint-position-controller-system"
            name="gz::sim::systems::JointPositionController">
      <joint_name>elbow</joint_name>
      <topic>/arm/elbow/cmd_pos</topic>
      <p_gain>40</p_gain>
      <i_gain>0</i_gain>
      <d_gain>0</d_gain>
      <cmd_min>-8</cmd_min>
      <cmd_max>8</cmd_max>
    </plugin>
    <plugin filename="gz-sim-joint-state-publisher-system"
            name="gz::sim::systems::JointStatePublisher">
      <topic>/arm/joint_states</topic>
      <joint_name>shoulder</joint_name>
      <joint_name>elbow</joint_name>
    </plugin>
  </gazebo>
</robot>
