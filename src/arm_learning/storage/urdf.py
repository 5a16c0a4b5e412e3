"""Writes a plain arm as a URDF. With every joint at zero, all frames are parallel to the base."""

import math
import re
from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.plain_arm import PlainArm, Shaft

BASE, HAND = "base_link", "hand"
_THICKNESS = 0.02  # of the arm's length, as drawn


def urdf_text(arm: PlainArm, names: Sequence[str], limits: Array, robot: str, note: str) -> str:
    """Each of `names` is a joint that can be set; every other moving joint mimics one of them.

    A joint that is geared, or does not move the hand, turns an empty link on the base.
    """
    for name in (*names, robot):
        if not name.strip() or not name.isprintable():
            raise InputError(f"{name!r} cannot be a name in a URDF")
    if len(set(names)) < len(names):
        raise InputError(f"a URDF needs distinct joint names, not {list(names)}; see --joints")
    tree = _Tree(robot, names, limits, note)
    base = link = tree.link(BASE)
    places = np.array([np.zeros(3), *(shaft.place for shaft in arm.shafts), arm.hand])
    offsets = np.diff(places, axis=0)
    radius = _THICKNESS * float(np.linalg.norm(offsets[1:], axis=1).sum())
    for number, shaft in enumerate(arm.shafts, start=1):
        # URDF lets a joint mimic only one other, so a sum takes several joints on one axis.
        sources, offset = np.flatnonzero(shaft.factors).tolist(), offsets[number - 1]
        for source in sources:
            suffix = "" if source == sources[-1] else f"_{source + 1}"
            child = tree.link(f"link{number}{suffix}")
            tree.moving_joint(link, child, offset, shaft, source)
            link, offset = child, np.zeros(3)
        _draw_rod(link, offsets[number], radius)
    tree.joint(tree.unused_name("hand_mount"), "fixed", link, tree.link(HAND), offsets[-1])
    for joint in sorted(set(range(len(names))) - tree.placed):
        slides = any(shaft.slides for shaft in arm.shafts if shaft.joint == joint)
        idle = Shaft(joint, np.eye(len(names))[joint], slides, np.eye(3)[2], places[0])
        tree.moving_joint(base, tree.link(f"input{joint + 1}"), places[0], idle, joint)
    return tree.text()


class _Tree:
    def __init__(self, robot: str, names: Sequence[str], limits: Array, note: str) -> None:
        self._root = Element("robot", name=robot)
        # A comment has no escapes, and two hyphens would end it.
        note = "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in note)
        self._root.append(ElementTree.Comment(f"\n{re.sub('-(?=-)', '- ', note)}\n  "))
        self._names, self._limits = list(names), limits
        self._taken = set(names)
        self._joints: list[Element] = []
        self.placed: set[int] = set()  # the joints of `names` that are in the tree

    def unused_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def link(self, name: str) -> Element:
        return SubElement(self._root, "link", name=name)

    def joint(self, name: str, kind: str, parent: Element, child: Element, at: Array) -> Element:
        joint = Element("joint", name=name, type=kind)
        SubElement(joint, "parent", link=parent.attrib["name"])
        SubElement(joint, "child", link=child.attrib["name"])
        SubElement(joint, "origin", xyz=_numbers(*at), rpy="0 0 0")
        self._joints.append(joint)
        return joint

    def moving_joint(
        self, parent: Element, child: Element, at: Array, shaft: Shaft, source: int
    ) -> None:
        """The part of `shaft`'s motion that comes from joint `source`."""
        name, factor = self._names[source], shaft.factors[source]
        itself = source == shaft.joint and factor == 1
        own_name = name if itself else self.unused_name(f"{child.attrib['name']}_drive")
        joint = self.joint(own_name, "prismatic" if shaft.slides else "revolute", parent, child, at)
        SubElement(joint, "axis", xyz=_numbers(*shaft.axis))
        lower, upper = map(_numbers, sorted(factor * self._limits[source]))
        SubElement(joint, "limit", lower=lower, upper=upper, effort="0", velocity="0")
        if itself:
            self.placed.add(source)
        else:
            SubElement(joint, "mimic", joint=name, multiplier=_numbers(factor), offset="0")

    def text(self) -> str:
        # Libraries number the joints in the order of the file, so keep that of the model.
        order = {name: place for place, name in enumerate(self._names)}
        self._root.extend(sorted(self._joints, key=lambda j: order.get(j.attrib["name"], math.inf)))
        ElementTree.indent(self._root)
        body = ElementTree.tostring(self._root, encoding="unicode")
        return f'<?xml version="1.0"?>\n{body}\n'


def _draw_rod(link: Element, end: Array, radius: float) -> None:
    length = float(np.linalg.norm(end))
    if length > radius / 100:
        visual = SubElement(link, "visual")
        pitch, yaw = math.atan2(math.hypot(*end[:2]), end[2]), math.atan2(end[1], end[0])
        SubElement(visual, "origin", xyz=_numbers(*end / 2), rpy=_numbers(0, pitch, yaw))
        shape = {"radius": _numbers(radius), "length": _numbers(length)}
        SubElement(SubElement(visual, "geometry"), "cylinder", shape)


def _numbers(*values: float) -> str:
    return " ".join(f"{round(value, 12) + 0.0:.10g}" for value in values)
