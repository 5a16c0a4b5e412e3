"""What a column's heading says: its name, whatever the letter case, and its unit."""

import re
import unicodedata
from typing import NamedTuple

DEGREES, RADIANS = "deg", "rad"
AXES = ("x", "y", "z")

_SPELLINGS = {
    DEGREES: "deg degs degree degrees ° o",  # an ordinal º, often typed for °, normalises to o
    RADIANS: "rad rads radian radians",
    "px": "px pix pixel pixels",
    "m": "m metre metres meter meters",
    "cm": "cm",
    "mm": "mm millimetre millimetres millimeter millimeters",
    "um": "um μm micron microns",
    "in": "in inch inches",
    "s": "s sec seconds",
    "ms": "ms",
    "us": "us μs",
    "ns": "ns",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_BRACKETED = re.compile(r"(.*)[(\[]([^(\[]*)[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?:[ _]in[ _]|[ _/.,-]|(?<=\d)|(?=°))([^\W\d_]+|°)")
_JOINT = re.compile(r"(theta|θ|th|q|j|joint|angle|jointangle)(\d{1,3})")
_AXIS = re.compile(r"(?:hand|tip|marker|pos|position|target|p)?([xyz])(?:pos|hand)?")
_TIME = ("time", "t", "stamp", "timestamp", "seconds")
_COUNTERS = ("", "unnamed0", "index", "id", "row", "sample", "frame", "n", "no", "i")


class Column(NamedTuple):
    heading: str  # as the file has it
    name: str  # the heading without its unit
    unit: str

    @classmethod
    def parse(cls, heading: str, unit_cell: str = "") -> "Column":
        """Understands `theta1_deg`, `Theta1 (°)`, `x [mm]`, `x/mm`, and a unit in a cell below."""
        heading = " ".join(heading.split()).removeprefix("'")[:200]
        name, unit = heading, known_unit(unit_cell)
        bracketed, suffixed = _BRACKETED.fullmatch(heading), _SUFFIXED.fullmatch(heading)
        if bracketed and not bracketed[2].isdigit():
            name, unit = bracketed[1].strip(), known_unit(bracketed[2]) or bracketed[2].strip()
        elif suffixed and known_unit(suffixed[2]):
            name, unit = suffixed[1].strip(), known_unit(suffixed[2])
        return cls(heading, name, unit)

    @property
    def key(self) -> str:
        """The name with case, spaces and punctuation taken out."""
        return re.sub(r"[\W_]", "", _plain(self.name))

    @property
    def joint(self) -> tuple[str, int] | None:
        """("theta", 2) for `theta2`, ("q", 0) for `q[0]`, and so on."""
        match = _JOINT.fullmatch(self.key)
        return (match[1], int(match[2])) if match else None

    @property
    def axis(self) -> str:
        match = _AXIS.fullmatch(self.key)
        return match[1] if match else {"u": "x", "v": "y"}.get(self.key, "")

    @property
    def is_length(self) -> bool:
        return self.unit in ("m", "cm", "mm", "um", "in")

    @property
    def is_time(self) -> bool:
        return self.key in _TIME

    @property
    def is_bookkeeping(self) -> bool:
        return self.is_time or self.key in _COUNTERS

    def without_unit(self, cell: str) -> str:
        """`12.5` for a cell `12.5 mm`, if that is this column's unit."""
        number, _, unit = cell.replace("°", " °").strip().rpartition(" ")
        return number if self.unit and known_unit(unit) == self.unit else cell

    def heading_in(self, unit: str) -> str:
        """A heading for this angle in `unit`. Radians go unsaid, unless it had another unit."""
        return self.name if unit == RADIANS and self.unit != DEGREES else f"{self.name}_{unit}"


def known_unit(text: str) -> str:
    return _UNITS.get(_plain(text).strip(" ()[]"), "")


def numbered(name: str, count: int) -> list[str]:
    return [f"{name}{number}" for number in range(1, count + 1)]


def log_headings(joints: int, dims: int) -> list[str]:
    """The header of a live run's sample table."""
    motion = [*numbered("direction", joints), *numbered("velocity", joints)]
    return ["time", *numbered("theta", joints), *AXES[:dims], *motion]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
