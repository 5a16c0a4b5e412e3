"""Checks a real arm's config, and rewrites values in one without losing its comments."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from arm_learning.checkup.findings import FAULT, NOTE, Finding
from arm_learning.control.limits import ArmLimits
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.errors import InputError
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.ros.parameters import own_settings
from arm_learning.settings import S

Sections = Mapping[str, Mapping[str, Any]]


def settings_of(sections: Sections, node: str, kind: type[S]) -> S | None:
    """A node's settings, or None if the config has no section for it."""
    if node not in sections:
        return None
    try:
        return own_settings(kind, sections[node])
    except InputError as error:
        raise InputError(f"{node}: {error}") from error


def check_agreement(servos: ServoSettings, learner: LearnerSettings) -> Iterator[Finding]:
    """Each node may be valid alone, and the two still disagree."""
    if learner.encoders != servos.encoders:
        text = (
            f"set the learner's encoders to {str(servos.encoders).lower()} for {servos.bus} servos"
        )
        yield Finding(FAULT, "config", text)
    ours, theirs = ArmLimits.picked_from(servos), ArmLimits.picked_from(learner)
    if names := [s.name for s in ours.specs() if getattr(ours, s.name) != getattr(theirs, s.name)]:
        text = f"servo_arm and learner differ in {', '.join(names)}; set that once, under /**"
        yield Finding(FAULT if "joints" in names else NOTE, "config", text)
    if learner.command_output != "joint_commands":
        yield Finding(FAULT, "config", "servo_arm needs the learner's command_output left unset")


def with_values(text: str, changes: Sections) -> str:
    """A config's text with each node's `changes` made wherever that node gets the value from."""
    document: Any = yaml.compose(text, yaml.BaseLoader)
    edits = {}
    for node, values in changes.items():
        names = {"/**", node, f"/{node}", f"/**/{node}"}
        bodies = {key.value: body.value[0][1] for key, body in document.value if key.value in names}
        own = next((body for name, body in bodies.items() if name != "/**"), bodies.get("/**"))
        for name, value in values.items():
            written = json.dumps(value, ensure_ascii=False)
            pairs = [
                pair for body in bodies.values() for pair in body.value if pair[0].value == name
            ]
            for key, old in pairs:
                is_block = isinstance(old, yaml.SequenceNode) and not old.flow_style
                end = (old.value[-1] if is_block else old).end_mark.index
                edits[key.end_mark.index, end, name] = f": {written}"
            if not pairs and own is not None:
                first = own.value[0][0].start_mark
                gap = ", " if own.flow_style else "\n" + " " * first.column
                edits[first.index, first.index, name] = f"{name}: {written}{gap}"
    for (start, end, _), new in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[end:]
    return text
