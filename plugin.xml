<library path="src">
  <class name="ArmLearning" type="arm_learning.ros.rqt_plugin.ArmLearning" base_class_type="rqt_gui_py::Plugin">
    <description>Learning curves, workspace and controls of an arm_learning learner.</description>
    <qtgui>
      <group>
        <label>Visualization</label>
        <icon type="theme">folder</icon>
        <statustip>Plugins related to visualization.</statustip>
      </group>
      <label>Arm Learning</label>
      <icon type="theme">utilities-system-monitor</icon>
      <statustip>Watch an arm learn, and click to make it reach.</statustip>
    </qtgui>
  </class>
</library>
