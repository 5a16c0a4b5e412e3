"""The outlines of an SVG drawing, as one line of points."""

import io
import math
import os
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array

MAX_BYTES = 1_000_000
MAX_ELEMENTS = 5000  # counting each copy that <use> makes
MAX_SEGMENTS = MAX_POINTS = 5000
_DEEPEST = 60
_FLATNESS = 3e-4  # of the drawing's size, between a curve and its chords
_PLACES = np.linspace(0, 1, 129)
_LINKS = ("href", "{http://www.w3.org/1999/xlink}href")
_UNSEEN = ("marker", "mask", "symbol")  # svgelements would draw these where they are defined


def read_outline(path: str | os.PathLike[str], tell: Callable[[str], None]) -> Array:
    """Points (n, 2) about the origin, with y down and the longer side 1. `tell` gets remarks.

    Outlines follow in the file's order, joined by straight lines.
    """
    try:
        with open(path, "rb") as file, np.errstate(all="ignore"):
            return _flatten(_outlines(_parse(file.read(MAX_BYTES + 1)), tell), tell)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _name(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _parse(content: bytes) -> ElementTree.Element:
    if len(content) > MAX_BYTES:
        raise InputError(f"it is over {MAX_BYTES:,} bytes; simplify it, or remove its images")
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"it is not plain, well-formed SVG: {error}") from error
    if _name(root) != "svg":
        raise InputError(f"it is not SVG: its root element is <{_name(root)[:40]}>")
    by_link = {f"#{element.get('id')}": element for element in root.iter()}
    waiting, elements, size = [(root, 0)], 0, 0
    while waiting:
        element, depth = waiting.pop()
        elements, size = elements + 1, size + sum(map(len, element.attrib.values()))
        if elements > MAX_ELEMENTS or size > MAX_BYTES or depth > _DEEPEST:
            raise InputError(
                f"with its copies, it is over the limit of {MAX_ELEMENTS:,} elements, "
                f"{MAX_BYTES:,} bytes or {_DEEPEST} levels; simplify it"
            )
        links = [element.get(key, "") for key in _LINKS] if _name(element) == "use" else []
        copied = [by_link[link] for link in links if link in by_link]
        waiting += [(child, depth + 1) for child in (*element, *copied[-1:])]
    for parent in list(root.iter()):
        for place, child in enumerate(parent):
            if _name(child) in _UNSEEN:
                parent[place] = ElementTree.Element("defs")
                parent[place].append(child)
    return root


def _outlines(root: ElementTree.Element, tell: Callable[[str], None]) -> list[list[Array]]:
    """Each outline's segments, each as points at `_PLACES` along it."""
    try:
        import svgelements
    except ImportError as error:
        raise InputError("reading SVG needs svgelements: pip install svgelements") from error
    outlines: list[list[Array]] = []
    count = 0
    try:
        source = io.BytesIO(ElementTree.tostring(root))
        for shape in _shapes(
            svgelements.SVG.parse(source, reify=False, on_error="raise"), svgelements
        ):
            # An arc cannot be skewed or mirrored as an arc, so its points are moved instead.
            matrix = shape.transform
            turn, shift = [[matrix.a, matrix.b], [matrix.c, matrix.d]], [matrix.e, matrix.f]
            for segment in shape.segments(transformed=False):
                count += 1
                if count > MAX_SEGMENTS:
                    raise InputError(f"it has over {MAX_SEGMENTS:,} segments; simplify it")
                if isinstance(segment, svgelements.Move) or not outlines:
                    outlines.append([])
                if not isinstance(segment, svgelements.Move):
                    points = np.array(segment.npoint(_PLACES), dtype=float)
                    outlines[-1].append(points @ turn + shift)
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"a shape in it is malformed ({error!r:.100})") from error
    if left_out := sorted({_name(element) for element in root.iter()} & {"text", "image"}):
        tell(f"its <{'> and <'.join(left_out)}> is left out: convert that to paths to draw it")
    return [outline for outline in outlines if outline]


def _shapes(drawing: Any, svgelements: Any) -> Iterator[Any]:
    for element in drawing.elements():
        if isinstance(element, svgelements.Shape) and element.values.get("visibility") != "hidden":
            yield element


def _flatten(outlines: list[list[Array]], tell: Callable[[str], None]) -> Array:
    if not outlines:
        raise InputError("it has no outlines to draw")
    segments = np.array([segment for outline in outlines for segment in outline])
    low, high = segments.min(axis=(0, 1)), segments.max(axis=(0, 1))
    size = float((high - low).max())
    if not 0 < size < math.inf:
        raise InputError("its outlines have no size, or no finite one")
    segments = (segments - (low + high) / 2) / size
    # A chord over k steps strays by k²/8 of the second difference.
    bends = np.linalg.norm(np.diff(segments, 2, axis=1), axis=2).max(axis=1)
    strides = 2 ** np.clip(np.log2(8 * _FLATNESS / (bends + 1e-300)) // 2, 0, 7).astype(int)
    points = np.concatenate(
        [part[::stride] for part, stride in zip(segments, strides, strict=True)]
    )
    points = points[np.r_[True, np.abs(np.diff(points, axis=0)).max(axis=1) > 1e-9]]
    if len(points) > MAX_POINTS:
        raise InputError(f"it needs {len(points):,} points, over the {MAX_POINTS:,}; simplify it")
    if len(outlines) > 1:
        tell(f"its {len(outlines)} outlines are joined by straight lines: no pen is lifted")
    return points
