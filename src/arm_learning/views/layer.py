"""Artists that are repainted over a saved picture, at a small share of the cost of a drawing."""

from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.transforms import BboxBase

_MARGIN = 1  # pixels, for clip boxes that end between two


class Layer:
    def __init__(
        self, figure: Figure, box: Callable[[], BboxBase], above: Sequence["Layer"] = ()
    ) -> None:
        """The layer's artists stay within `box()`, and the layers `above` lie on top of them."""
        self._figure, self._box, self._above = figure, box, above
        self._canvas: Any = figure.canvas
        self._artists: Sequence[Artist] = ()
        self._background: object = None

    def hold(self, artists: Sequence[Artist]) -> None:
        """Draw `artists` from now on, in place of the figure."""
        self._artists = artists
        for artist in artists:
            artist.set_animated(True)

    def capture(self) -> None:
        """Call when all that lies below has just been drawn."""
        self._background = self._canvas.copy_from_bbox(self._box().padded(_MARGIN))
        self._draw()

    def forget(self) -> None:
        """Call when the canvas has changed its size."""
        self._background = None
        for layer in self._above:
            layer.forget()

    def repaint(self) -> None:
        if self._background is not None:
            self._canvas.restore_region(self._background)
            self._draw()
            self._canvas.blit(self._box())

    def _draw(self) -> None:
        for artist in self._artists:
            self._figure.draw_artist(artist)
        for layer in self._above:
            layer.capture()
