"""Artists that are repainted over a saved picture, at a small share of the cost of a drawing."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.transforms import BboxBase

_MARGIN = 1  # pixels, for clip boxes that end between two


class Layer:
    def __init__(
        self, figure: Figure, artists: Sequence[Artist], box: Callable[[], BboxBase]
    ) -> None:
        """`artists` stay within `box()`."""
        self._figure, self._artists, self._box = figure, artists, box
        self._canvas: Any = figure.canvas
        self._background: object = None
        for artist in artists:
            artist.set_animated(True)

    def capture(self) -> None:
        """Call when the rest of the figure has just been drawn."""
        self._background = self._canvas.copy_from_bbox(self._box().padded(_MARGIN))
        self._draw()

    def forget(self) -> None:
        """Call when the canvas has changed its size."""
        self._background = None

    def repaint(self) -> None:
        if self._background is not None:
            self._canvas.restore_region(self._background)
            self._draw()
            self._canvas.blit(self._box())

    def _draw(self) -> None:
        for artist in self._artists:
            self._figure.draw_artist(artist)
