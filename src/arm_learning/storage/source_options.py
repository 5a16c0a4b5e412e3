"""How to read a user's table or bag."""

import io
from dataclasses import dataclass

from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SourceOptions(Settings):
    inputs: tuple[str, ...] = setting(
        (), help="the joints' columns, base first: names, numbers from 1, or a range such as q1..q6"
    )
    outputs: tuple[str, ...] = setting((), help="the hand's columns, written in the same way")
    degrees: bool = setting(False, help="angles are in degrees")
    radians: bool = setting(False, help="angles are in radians, however large they look")
    decimal: str = setting(
        "auto", help="the decimal mark of a table's numbers", choices=("auto", "point", "comma")
    )
    encoding: str = setting("utf-8-sig", help="a table's text encoding")
    joint_topic: str = setting("", help="a bag's JointState topic, if it has several")
    hand_topic: str = setting("", help="a bag's topic of hand positions, if it has several")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.degrees and self.radians:
            raise InputError("give --degrees or --radians, not both")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except LookupError:
            raise InputError(f"unknown encoding {self.encoding!r}; try cp1252 or utf-16") from None

    @property
    def decimal_mark(self) -> str:
        return {"point": ".", "comma": ","}.get(self.decimal, "")
