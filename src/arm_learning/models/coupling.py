"""Joints that follow other joints, as declared in the `coupled` setting."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array

_MOST_RULES = 100
_LONGEST_RULE = 1000
_LARGEST_FACTOR = 1e4
_RULE = re.compile(r"(after|joint)(\d{1,4}):(.+)")
_TERM = re.compile(r"([+-])(?:(\d+(?:\.\d*)?|\.\d+)\*?)?q(\d{1,4})")
_FORMS = 'write "after 3: -q2 - q3" for a passive joint, or "joint 3: q3 - 0.5 q2" for a driven one'


class Coupling(NamedTuple):
    """The shafts of a chain, from base to hand: one for each joint, and the passive ones."""

    matrix: Array  # (shafts, joints): shaft values = matrix @ joint values
    joint_of: tuple[int, ...]  # each shaft's joint, counted from 0; -1 if it is passive

    @classmethod
    def parse(cls, rules: Sequence[str], joints: int) -> "Coupling":
        if len(rules) > _MOST_RULES:
            raise InputError(f"coupled has {len(rules)} rules, but takes at most {_MOST_RULES}")
        coupling = cls(np.eye(joints), tuple(range(joints)))
        redefined = set()
        for rule in rules:
            kind, joint, row = _parse_rule(rule, joints)
            shaft = coupling.joint_of.index(joint)
            if kind == "after":
                while coupling.joint_of[shaft + 1 : shaft + 2] == (-1,):
                    shaft += 1
                coupling = coupling.with_passive(shaft, row)
            elif joint in redefined:
                raise InputError(f"coupled has two rules for joint {joint + 1}")
            else:
                redefined.add(joint)
                coupling.matrix[shaft] = row
        return coupling

    def with_passive(self, after: int, row: Array) -> "Coupling":
        """A copy with one more shaft, which follows shaft `after` and turns by row @ joints."""
        place = after + 1
        joint_of = (*self.joint_of[:place], -1, *self.joint_of[place:])
        return Coupling(np.insert(self.matrix, place, row, axis=0), joint_of)

    def rules(self) -> list[str]:
        """The rules that `parse` turns into this coupling."""
        rules, latest = [], 0
        for row, joint in zip(self.matrix, self.joint_of, strict=True):
            latest = max(latest, joint)
            if joint < 0 or row[joint] != 1 or np.count_nonzero(row) > 1:
                terms = " ".join(_term(row[k], k) for k in np.flatnonzero(row).tolist())
                kind = "after" if joint < 0 else "joint"
                rules.append(f"{kind} {latest + 1}: {terms.removeprefix('+ ')}")
        return rules


def _term(factor: float, joint: int) -> str:
    size = "" if abs(factor) == 1 else np.format_float_positional(abs(factor), trim="-") + " "
    return f"{'-' if factor < 0 else '+'} {size}q{joint + 1}"


def _parse_rule(rule: str, joints: int) -> tuple[str, int, Array]:
    if len(rule) > _LONGEST_RULE:
        raise InputError(f"a rule of coupled is longer than {_LONGEST_RULE} characters")
    match = _RULE.fullmatch("".join(rule.lower().split()))
    terms = "" if not match else match[3] if match[3][0] in "+-" else "+" + match[3]
    if not match or _TERM.sub("", terms):
        raise InputError(f"coupled has the rule {rule!r}; {_FORMS}")
    found = _TERM.findall(terms)
    for number in (match[2], *(term[2] for term in found)):
        if not 1 <= int(number) <= joints:
            raise InputError(f"coupled names joint {number} in {rule!r}; joints are 1 to {joints}")
    row = np.zeros(joints)
    for sign, factor, number in found:
        row[int(number) - 1] += float(sign + (factor or "1"))
    if not 0 < np.abs(row).max() <= _LARGEST_FACTOR:
        raise InputError(
            f"the factors in {rule!r} of coupled must not all be zero, "
            f"nor exceed {_LARGEST_FACTOR:g}"
        )
    return match[1], int(match[2]) - 1, row
