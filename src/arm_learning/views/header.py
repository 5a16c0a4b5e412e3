"""The top of the live window: the learner's state, the reason for it, and the buttons."""

import textwrap

from matplotlib.backend_bases import MouseEvent
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox, ScaledTranslation

from arm_learning.views import palette, style
from arm_learning.views.link import Status

_HEIGHT = 0.9  # inches, as are all distances here
_BUTTONS = {"enable": 3.55, "explore": 2.65, "reset": 1.7, "stop": 0.65}  # from the right
_STOP_COLOUR = "#c62828"
_CHARACTERS_AN_INCH = 14


class Header:
    def __init__(self, figure: Figure) -> None:
        self._figure = figure
        self._state = self._text(0, 0.8, 0.3, size=11, weight="bold", color="white", ha="center")
        self._reason = self._text(0, 1.55, 0.3, size=style.NORMAL, color=palette.INK)
        self._note = self._text(0, 0.25, 0.72, size=style.SMALL, color=palette.MUTED)
        self._buttons = {
            action: self._text(1, -inches, 0.3, size=style.NORMAL, ha="center")
            for action, inches in _BUTTONS.items()
        }
        self.artists = [self._state, self._reason, self._note, *self._buttons.values()]

    @property
    def box(self) -> Bbox:
        width, height = self._figure.bbox.size
        return Bbox.from_extents(0, max(height - _HEIGHT * self._figure.dpi, 0), width, height)

    def show(self, status: Status, note: str, confirming_reset: bool) -> None:
        self._state.set_text(style.plain(status.state))
        _fill(self._state, palette.STATES.get(status.state, palette.MUTED))
        inches = self._figure.get_figwidth() - 1.55 - max(_BUTTONS.values()) - 0.5
        width = max(int(inches * _CHARACTERS_AN_INCH), 12)
        reason = textwrap.fill(status.reason, width, max_lines=3, placeholder=" …")
        self._reason.set_text(style.plain(reason))
        self._reason.set_fontsize(style.SMALL if "\n" in reason else style.NORMAL)
        self._note.set_text(style.plain(note))
        for action, button in self._buttons.items():
            asking = action == "reset" and confirming_reset
            loud = (action == "stop" or asking) and bool(status.namespace)
            button.set_text(
                "Sure?" if asking else "  Stop  " if action == "stop" else action.title()
            )
            button.set_color(
                "white" if loud else palette.INK if status.namespace else palette.MUTED
            )
            _fill(button, _STOP_COLOUR if loud else palette.GRID)

    def action_at(self, click: MouseEvent) -> str | None:
        for action, button in self._buttons.items():
            patch = button.get_bbox_patch()
            if patch is not None and patch.get_window_extent().contains(click.x, click.y):
                return action
        return None

    def _text(self, side: int, across: float, down: float, **looks: object) -> Text:
        """Text pinned to the left (0) or right (1) top corner, whatever the window's size."""
        figure = self._figure
        place = figure.transFigure + ScaledTranslation(across, -down, figure.dpi_scale_trans)
        text = figure.text(side, 1, "", transform=place, va="center")
        text.set(**looks)
        return text


def _fill(text: Text, colour: str) -> None:
    text.set_bbox({"boxstyle": "round,pad=0.55", "facecolor": colour, "linewidth": 0})
