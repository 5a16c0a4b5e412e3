"""Decides, frame by frame, where the marker is, or why that cannot be said."""

import math
from typing import NamedTuple

from arm_learning.devices.colour_finder import SIZE_RANGE, ColourFinder
from arm_learning.devices.colours import colour_at, colour_named
from arm_learning.devices.images import Frame
from arm_learning.devices.spots import SURVEY_FRAMES, Finder, Spot
from arm_learning.devices.tag_finder import TagFinder
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.errors import InputError

# Perspective changes a marker's looks gradually, with the distance that it travels.
_CHANGE_PER_PIXEL = 0.004
_MAX_ROUNDNESS_LOSS = 0.2


class Sighting(NamedTuple):
    """The marker's centre in pixels, or None and the reason."""

    position: tuple[float, float] | None
    reason: str = ""
    doubts: tuple[Spot, ...] = ()  # what was seen but not trusted


class Tracker:
    """Follows one marker. While `picking`, it waits for `pick` to say which."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._by_colour = settings.marker == "colour"
        self._finder: Finder | None = None
        if not self._by_colour:
            self._finder = TagFinder(settings.dictionary, settings.marker_id)
        elif settings.colour:
            self._finder = ColourFinder(colour_named(settings.colour))
        self.picking = self._finder is None
        self._forget(())

    def _forget(self, frame_size: tuple[int, ...]) -> None:
        self._frame_size = frame_size
        self._whole: Spot | None = None  # the last sighting, with the looks of the whole marker
        self._following = False
        self._unmoved: Spot | None = None  # the first sighting, until it proves to be on an arm
        self._frames = 0
        self._rivals: list[Spot] = []  # seen beside the marker, so not the marker
        self._scenery: list[Spot] = []  # look-alikes that the user passed over when picking

    def pick(self, frame: Frame, x: float, y: float) -> str:
        """Follow what is at (x, y), ignoring its look-alikes where they now are. Names it."""
        check_inside(frame, x, y)
        finder = ColourFinder(colour_at(frame, x, y)) if self._by_colour else self._finder
        assert finder is not None
        # Each size is tried in turn, since a small marker must not lose to a large look-alike.
        sizes = [Spot(x, y, radius) for radius in (5, 15, 45)] if self._by_colour else []
        for like in [*sizes, None]:
            for spot in finder.find(frame, like):
                if spot.distance(x, y) < 1.5 * spot.radius:
                    self._forget(frame.shape[:2])
                    self._finder, self._whole, self.picking = finder, spot, False
                    seen = finder.find(frame, spot)
                    self._scenery = [other for other in seen if not _coincide(other, spot)]
                    return finder.name
        raise InputError(f"no {finder.name} stands out at ({x:.0f}, {y:.0f}); click its middle")

    def update(self, frame: Frame) -> Sighting:
        if self.picking or self._finder is None:
            return Sighting(None, "click the marker to choose it; the arm will not move")
        if frame.shape[:2] != self._frame_size:
            self._forget(frame.shape[:2])
        spots = [
            spot
            for spot in self._candidates(self._finder, frame)
            if not any(_coincide(spot, fixture) for fixture in self._scenery)
        ]
        doubt = self._doubt(spots, self._finder.name)
        self._following = not doubt
        if doubt:
            return Sighting(None, doubt, tuple(spots))
        self._remember(spots[0])
        return Sighting((spots[0].x, spots[0].y))

    def _candidates(self, finder: Finder, frame: Frame) -> list[Spot]:
        spots = finder.find(frame, self._whole, self._following)
        self._frames += 1
        due = not self._following or self._frames % SURVEY_FRAMES == 0
        if spots and self._by_colour and self._unmoved and due:
            # It may be a speck that was first taken for the marker while that was hidden.
            spots += finder.find(frame, spots[0]._replace(radius=SIZE_RANGE**2 * spots[0].radius))
        return spots

    def _doubt(self, spots: list[Spot], name: str) -> str:
        if not spots:
            changed = "; if it looks different now, call ~/pick" if self._whole else ""
            return f"no {name} is in view{changed if self._by_colour else ''}"
        if len(spots) > 1:
            self._tell_apart(spots)
            return f"more than one thing looks like the {name}; remove the others, or call ~/pick"
        if self._is_rival(spots[0]):
            self._rivals = spots
            return f"the {name} is hidden, and only a look-alike is in view"
        if spots[0].at_edge:
            return f"the {name} is partly outside the image"
        if self._is_deformed(spots[0]):
            return f"the {name} is partly hidden, or touches a look-alike; if not, call ~/pick"
        return ""

    def _tell_apart(self, spots: list[Spot]) -> None:
        """Keep up with which is which, so as not to take a look-alike when the marker hides."""
        if self._whole is None:
            return
        whole = self._whole
        nearest = min(spots, key=lambda spot: spot.distance(whole.x, whole.y))
        if self._is_rival(nearest):
            self._rivals = spots
        elif self._rivals or nearest.distance(whole.x, whole.y) < 4 * whole.radius:
            self._whole = whole._replace(x=nearest.x, y=nearest.y)
            self._rivals = [spot for spot in spots if spot is not nearest]

    def _is_rival(self, spot: Spot) -> bool:
        if self._whole is None or not self._rivals:
            return False
        gap = min(spot.distance(rival.x, rival.y) for rival in self._rivals)
        return gap < min(4 * spot.radius, spot.distance(self._whole.x, self._whole.y))

    def _is_deformed(self, spot: Spot) -> bool:
        """Blur changes only the shape, and distance only the size. Hiding changes both."""
        if self._whole is None:
            return False
        slack, noise = self._slack(spot), 0.04 + 0.2 / spot.radius
        resized = abs(math.log(spot.radius / self._whole.radius)) > noise / 2 + slack / 2
        return resized and self._whole.roundness - spot.roundness > noise + slack

    def _slack(self, spot: Spot) -> float:
        assert self._whole is not None
        travel = spot.distance(self._whole.x, self._whole.y)
        return min(_CHANGE_PER_PIXEL * travel, _MAX_ROUNDNESS_LOSS)

    def _remember(self, spot: Spot) -> None:
        self._rivals = []
        if self._whole is None:
            self._unmoved = spot
        elif self._unmoved and not _coincide(spot, self._unmoved):
            self._unmoved = None
        if self._whole and spot.roundness < self._whole.roundness:
            # It may be sliding under something: let its looks change only as perspective would.
            slack, was = self._slack(spot), self._whole
            radius = min(max(spot.radius, was.radius * (1 - slack)), was.radius * (1 + slack))
            spot = spot._replace(
                radius=radius, roundness=max(spot.roundness, was.roundness - slack)
            )
        self._whole = spot


def check_inside(frame: Frame, x: float, y: float) -> None:
    height, width = frame.shape[:2]
    if not (0 <= x <= width and 0 <= y <= height):
        raise InputError(f"the click at ({x:g}, {y:g}) is outside the {width}×{height} image")


def _coincide(one: Spot, other: Spot) -> bool:
    return one.distance(other.x, other.y) < max(one.radius, other.radius)
