"""An uncalibrated camera that looks at a plane. Points are complex numbers.

    u = (shift + turn p + skew conj(p)) / (1 + tilt . p)             a homography
    image = u (1 + barrel r + bulge r²) + decentre r,  r = |u|²      the lens

`decentre` stands for the unknown centre of the distortion, and keeps the lens linear in its values.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Group

Complex = NDArray[np.complex128]
Points = TypeVar("Points", complex, Complex)

GROUPS = (
    Group("shift", 2, 0.5, moved_by="camera", jump=0.07),
    Group("turn", 2, 0.5, moved_by="camera", jump=0.04),
    Group("skew", 2, 0.03, adapts=True, moved_by="camera", jump=0.012),
    Group("tilt", 2, 0.04, adapts=True, moved_by="camera", jump=0.012),
    Group("barrel", 1, 0.01, adapts=True),
    Group("lens", 3, 0.0015, adapts=True),
)
IDENTITY = np.array([0.0, 0.0, 1.0] + [0.0] * 9)


class Camera(NamedTuple):
    shift: complex
    turn: complex
    skew: complex
    tilt: complex
    barrel: float
    bulge: float
    decentre: complex

    @classmethod
    def of(cls, values: Array) -> "Camera":
        shift, turn, skew, tilt, radial, decentre = values.view(complex).tolist()
        return cls(shift, turn, skew, tilt, radial.real, radial.imag, decentre)

    def project(self, points: Points) -> Points:
        shift, turn, skew, tilt, barrel, bulge, decentre = self
        mirrored = points.conjugate()
        u = (shift + turn * points + skew * mirrored) / (1 + (tilt * mirrored).real)
        r = (u * u.conjugate()).real
        return u * (1 + r * (barrel + bulge * r)) + decentre * r

    def unproject(self, images: Points, rounds: int) -> Points:
        """The inverse of `project`. Each round undoes the lens about 30 times more exactly."""
        shift, turn, skew, tilt, barrel, bulge, decentre = self
        u: Any = images
        for _ in range(rounds):
            r = (u * u.conjugate()).real
            u = (images - decentre * r) / (1 + r * (barrel + bulge * r))
        along, across, rest = turn - u * tilt.conjugate() / 2, skew - u * tilt / 2, u - shift
        area = (along * along.conjugate() - across * across.conjugate()).real
        return (along.conjugate() * rest - across * rest.conjugate()) / area

    def linearise(self, points: Complex) -> tuple[Complex, Complex]:
        """`project`, and its derivatives (14, points) by x, by y and by the twelve values."""
        shift, turn, skew, tilt, barrel, bulge, decentre = self
        mirrored = points.conjugate()
        nearness = 1 / (1 + (tilt * mirrored).real)
        u = (shift + turn * points + skew * mirrored) * nearness
        slopes = np.empty((14, len(points)), dtype=complex)
        slopes[0] = turn + skew - u * tilt.real
        slopes[1] = 1j * (turn - skew) - u * tilt.imag
        slopes[2], slopes[4], slopes[6] = 1, points, mirrored
        slopes[3:8:2] = 1j * slopes[2:7:2]
        slopes[8], slopes[9] = u * -points.real, u * -points.imag
        u_mirrored = u.conjugate()
        r = (u * u_mirrored).real
        zoom = 1 + r * (barrel + bulge * r)
        by_r = (u * (barrel + 2 * bulge * r) + decentre) * (2 * nearness)
        slopes[:10] = slopes[:10] * (zoom * nearness) + (slopes[:10] * u_mirrored).real * by_r
        slopes[10] = u * r
        slopes[11], slopes[12], slopes[13] = slopes[10] * r, r, 1j * r
        return u * zoom + decentre * r, slopes


def as_complex(pairs: Array) -> Complex:
    """(..., 2) as (...)."""
    return np.ascontiguousarray(pairs).view(complex)[..., 0]


def as_pairs(points: NDArray[Any]) -> Array:
    """(...) as (..., 2)."""
    return points[..., None].view(float)
