"""What the tracker looks for, and where its images come from."""

import re
from dataclasses import dataclass

from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting

#: The middle and half the width of each named colour's hue, in degrees.
HUES = {
    "red": (358, 16),
    "orange": (28, 14),
    "yellow": (55, 15),
    "green": (120, 48),
    "cyan": (182, 18),
    "blue": (222, 28),
    "purple": (275, 24),
    "magenta": (305, 22),
    "pink": (328, 20),
}
COLOUR_NAMES = (*HUES, "white", "black")

#: The first of each kind is its default.
DICTIONARIES = {
    "aruco": (
        *(f"{bits}X{bits}_{ids}" for bits in (4, 5, 6, 7) for ids in (50, 100, 250, 1000)),
        "ARUCO_ORIGINAL",
    ),
    "apriltag": ("36h11", "36h10", "25h9", "16h5"),
}


@dataclass(frozen=True, kw_only=True)
class TrackerSettings(Settings):
    marker: str = setting(
        "colour", help="the kind of marker on the hand", choices=("colour", *DICTIONARIES)
    )
    colour: str = setting(
        "", help="the marker's colour, as a name or '#rrggbb'; if empty, a click picks it"
    )
    marker_id: int = setting(0, help="the id of the ArUco marker or AprilTag", low=0)
    dictionary: str = setting(
        "", help="the ArUco dictionary or AprilTag family; if empty, 4X4_50 or 36h11"
    )
    image_topic: str = setting("image_raw", help="an Image or CompressedImage topic to read")
    source: str = setting(
        "", help="a webcam, such as /dev/video0, or a video file to read in place of image_topic"
    )
    width: int = setting(640, help="image width to ask of a webcam", unit="px", low=16, high=8192)
    height: int = setting(480, help="image height to ask of a webcam", unit="px", low=16, high=8192)

    def __post_init__(self) -> None:
        super().__post_init__()
        colour = self.colour.lower()
        object.__setattr__(self, "colour", colour)
        if colour and colour not in COLOUR_NAMES and not re.fullmatch("#[0-9a-f]{6}", colour):
            names = ", ".join(COLOUR_NAMES)
            raise InputError(f"colour is {colour!r}, but must be '#rrggbb' or one of: {names}")
        if self.marker != "colour":
            object.__setattr__(self, "dictionary", self._known_dictionary())
        elif self.marker_id or self.dictionary:
            raise InputError("marker_id and dictionary need marker: aruco or marker: apriltag")

    def _known_dictionary(self) -> str:
        """Other tools write the same names as DICT_4X4_50, DICT_APRILTAG_36h11 or tag36h11."""
        names = DICTIONARIES[self.marker]
        wanted = re.sub("^(dict_)?(apriltag_|tag)?", "", self.dictionary.lower())
        for name in names:
            if wanted in ("", name.lower()):
                return name
        raise InputError(
            f"dictionary is {self.dictionary!r}, but for marker: {self.marker} "
            f"it must be one of: {', '.join(names)}"
        )
