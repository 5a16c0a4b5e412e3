"""Writes docs/reference.md from the settings, which are defined once, in the code."""

from pathlib import Path

from arm_learning.cli import COMMANDS
from arm_learning.control.limits import ArmLimits
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.models.options import ModelOptions
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.sim.bridge_settings import BridgeSettings
from arm_learning.sim.settings import FIXED, SimSettings
from arm_learning.storage.source_options import SourceOptions

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"

INTRODUCTION = """# Reference

`make reference` writes this page from the code. A setting is a ROS parameter of its node; in a
command it is a flag, with dashes for underscores. An unknown or mistyped one is refused. A config
is a ROS parameter file of at most 64 KiB, with a section such as `/**/learner` for each node.
"""

# Title, remark, settings, and the groups that are listed elsewhere.
GROUPS = [
    ("The arm", "For each node that moves one; `/**` may hold them.", ArmLimits, []),
    ("The model", "For `learner_node`, `fit` and `ArmModel`.", ModelOptions, []),
    (
        "learner_node",
        "Besides the arm's and the model's.",
        LearnerSettings,
        [ArmLimits, ModelOptions],
    ),
    ("sim_arm_node", f"All but {', '.join(FIXED)} may change while it runs.", SimSettings, []),
    ("tracker_node", "See [the tracker](tracker.md).", TrackerSettings, []),
    ("servo_arm_node", "Besides the arm's.", ServoSettings, [ArmLimits]),
    ("gz_bridge_node", "See [Gazebo](gazebo.md).", BridgeSettings, []),
    ("Tables and bags", "Flags of the commands that read them.", SourceOptions, []),
]


def shown(value):
    if isinstance(value, tuple):
        return f"[{', '.join(map(str, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'


def row(spec):
    bounds = [f"≥ {spec.low:g}"] if spec.low is not None else []
    bounds += [f"≤ {spec.high:g}"] if spec.high is not None else []
    allowed = ", ".join([f"`{shown(choice)}`" for choice in spec.choices] or bounds)
    default = "required" if spec.required else f"`{shown(spec.default)}`"
    meaning = spec.help.replace("<", "&lt;").replace("|", "\\|")
    return f"| `{spec.name}` | {default} | {spec.unit} | {allowed} | {meaning} |"


def page():
    lines = [INTRODUCTION, "## Commands", "", "| `arm-learning …` | Does |", "|---|---|"]
    lines += [f"| `{name}` | {summary} |" for name, summary in COMMANDS.items()]
    for title, remark, settings, elsewhere in GROUPS:
        listed = {spec.name for group in elsewhere for spec in group.specs()}
        lines += ["", f"## {title}", "", remark, ""]
        lines += ["| Setting | Default | Unit | Allowed | Meaning |", "|---|---|---|---|---|"]
        lines += [row(spec) for spec in settings.specs() if spec.name not in listed]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
