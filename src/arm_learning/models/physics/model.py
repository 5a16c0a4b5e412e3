"""The whole model as a function of its values: wear, geometry, residual and camera in a row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array, State
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics import camera
from arm_learning.models.physics.breakpoints import Breakpoints
from arm_learning.models.physics.camera import Camera, as_complex, as_pairs
from arm_learning.models.physics.geometry import Geometry
from arm_learning.models.physics.play import Motors, Play
from arm_learning.models.physics.residual import Residual
from arm_learning.models.physics.samples import Rows, columns
from arm_learning.models.physics.two_link import TwoLink
from arm_learning.models.physics.wear import GAIN, Detail, Wear

_STEEPEST = 0.75  # the horizon is 1 / tilt reaches from the base
_FARTHEST = 1e3  # in reaches: a wilder detection says no more, and its square could overflow


def geometry_class(limits: Array, options: ModelOptions) -> type[Geometry]:
    if len(limits) == options.dims == 2 and not options.prismatic and not options.coupled:
        return TwoLink
    from arm_learning.models.physics.chain import Chain

    return Chain


class _Pose(NamedTuple):
    """What the readings give before the geometry. The last three need a residual."""

    features: Array
    motors: Motors  # the joints, before the play that their loads take up
    joints: Array
    shifts: Array = np.empty(0)
    shift_waves: Array = np.empty(0)
    twist_waves: Array = np.empty(0)


class Model:
    """hand = origin + scale * camera(geometry(play(wear(angles))) + residual(angles)).

    An `image` is (hand - origin) / scale, so nothing past this class knows the hand's unit.
    """

    def __init__(
        self,
        geometry: Geometry,
        origin: Array,
        scale: float,
        spans: Array,
        options: ModelOptions,
        detail: Detail,
        play: Play | None = None,
        breakpoints: Breakpoints | None = None,
    ) -> None:
        self.geometry, self.origin, self.scale = geometry, origin, scale
        self.options, self.detail = options, detail
        self.play, self.breakpoints = play, breakpoints
        self.joints, self.dims = len(spans), options.dims
        self.wear = Wear(spans, options.prismatic, detail)
        residual = Residual(self.joints, self.dims) if detail == Detail.RICH else None
        self.residual = residual if residual and residual.groups else None
        parts = (
            self.wear.groups,
            geometry.groups,
            camera.GROUPS if geometry.planar else (),
            self.residual.groups if self.residual else (),
            play.groups if play else (),
            breakpoints.groups if breakpoints else (),
        )
        self.groups = tuple(group for part in parts for group in part)
        self.sizes = np.array([group.size for group in self.groups])
        self.group_of = np.repeat(np.arange(len(self.groups)), self.sizes)
        self.size = len(self.group_of)
        # Values of one kind share a spread. `firsts` has one value of each kind.
        kinds = [
            place + np.arange(g.size) % g.spreads
            for place, g in zip(np.cumsum(self.sizes) - self.sizes, self.groups, strict=True)
        ]
        self.firsts, self.kind_of = np.unique(np.concatenate(kinds), return_inverse=True)
        ends = np.cumsum([0] + [sum(group.size for group in part) for part in parts]).tolist()
        self.parts = [slice(*pair) for pair in zip(ends, ends[1:], strict=False)]

    def with_terms(
        self, detail: Detail, play: Play | None, breakpoints: Breakpoints | None
    ) -> "Model":
        frame = self.geometry, self.origin, self.scale, self.wear.spans, self.options
        return Model(*frame, detail, play, breakpoints)

    def split(self, values: Array) -> list[Array]:
        """The values of the wear, the geometry, the camera, the residual, the play and the
        breakpoints."""
        return [values[part] for part in self.parts]

    def indices(self, name: str) -> NDArray[np.intp]:
        """Where a group's values are."""
        return np.flatnonzero(self.group_of == [group.name for group in self.groups].index(name))

    def joint_angles(self, values: Array, angles: Array) -> Array:
        """What the geometry is given for these readings, in the middle of the backlash."""
        return self._pose(values, angles, None).joints

    def motor_angles(self, values: Array, angles: Array) -> Array:
        """`joint_angles`, in the middle of the loaded play too."""
        return self._pose(values, angles, None).motors.angles

    @property
    def has_flips(self) -> bool:
        """Whether there are poses at which a joint may be on either side of a jump."""
        return bool(self.play or self.breakpoints)

    def flip_variances(
        self, values: Array, angles: Array, directions: Array, velocities: Array | None = None
    ) -> Array:
        """Of the joints (poses, joints) about their means, in the units of `Wear`."""
        variances = np.zeros(angles.shape)
        if not self.has_flips:
            return variances
        pose = self._pose(values, angles, directions, velocities)
        if self.play:
            variances += self.play.variances(values[self.parts[4]], pose.motors)
            variances /= self.wear.units**2
        if self.breakpoints:
            variances += self.breakpoints.variances(values[self.parts[5]], pose.features[GAIN])
        return variances

    def allows(self, values: Array) -> bool:
        """Whether the values are finite, and keep the camera's horizon clear of the workspace."""
        if self.geometry.planar and not abs(Camera.of(values[self.parts[2]]).tilt) < _STEEPEST:
            return False
        return bool(np.isfinite(values).all())

    def from_plane(self, values: Array, points: Array) -> Array:
        """Hands for points in the geometry's frame."""
        return self.origin + self.scale * self._project(values, points)

    def to_plane(self, values: Array, hands: Array, rounds: int = 12) -> Array:
        """The inverse of `from_plane`."""
        images = (hands - self.origin) / self.scale
        if not self.geometry.planar:
            return images
        return as_pairs(Camera.of(values[self.parts[2]]).unproject(as_complex(images), rounds))

    def images(
        self,
        values: Array,
        angles: Array,
        directions: Array | None,
        velocities: Array | None = None,
    ) -> Array:
        pose = self._pose(values, angles, directions, velocities)
        points = self.geometry.points(values[self.parts[1]], pose.joints)
        return self._project(values, points + pose.shifts if self.residual else points)

    def by_angles(
        self, values: Array, angles: Array, directions: Array | None
    ) -> tuple[Array, Array]:
        """`images`, and their derivatives (joints, poses, dims) by the readings."""
        _, shape, lens, rest, play, _ = self.split(values)
        pose = self._pose(values, angles, directions)
        points, _, by_joints = self.geometry.linearise(shape, pose.joints)
        if self.play:
            _, by_joints = self.play.derivatives(play, pose.motors, by_joints)
        slopes = by_joints * self._gains(values, pose)[..., None]
        if self.residual:
            shift, twist = self.residual.split(rest)
            twists = pose.twist_waves.T @ self.residual.twist.slope_weights(twist) * self.wear.units
            more = pose.shift_waves.T @ self.residual.shift.slope_weights(shift)
            more += np.einsum("jnk,knd->jnd", twists, by_joints)
            slopes += more / (self.wear.halves * self.wear.units)[:, None, None]
            points = points + pose.shifts
        if not self.geometry.planar:
            return points, slopes
        images, by_camera = Camera.of(lens).linearise(as_complex(points))
        return as_pairs(images), _through(by_camera, slopes)

    def by_values(
        self, values: Array, angles: Array, directions: Array | None, velocities: Array | None
    ) -> tuple[Array, Array]:
        """`images`, and their derivatives (values, poses, dims). `angles` allow for the lag."""
        wear, shape, lens, _, play, breakpoints = self.split(values)
        pose = self._pose(values, angles, directions, velocities)
        images, by_shape, by_joints = self.geometry.linearise(shape, pose.joints)
        slopes = np.empty((self.size, len(angles), self.dims))
        if self.residual:
            images = images + pose.shifts
        if self.geometry.planar:
            projected, by_camera = Camera.of(lens).linearise(as_complex(images))
            images, by_point = as_pairs(projected), as_pairs(by_camera[:2])
            by_shape, by_joints = _through(by_camera, by_shape), _through(by_camera, by_joints)
            slopes[self.parts[2]] = as_pairs(by_camera[2:])
        else:
            by_point = np.eye(self.dims)[:, None]
        slopes[self.parts[1]] = by_shape
        if self.play:
            slopes[self.parts[4]], by_joints = self.play.derivatives(play, pose.motors, by_joints)
        by_turns = by_joints * self.wear.units[:, None, None]
        if self.breakpoints:
            turned = pose.features[GAIN]
            slopes[self.parts[5]] = self.breakpoints.derivatives(breakpoints, turned, by_turns)
        _outer(pose.features, by_turns, slopes[1 : len(wear)])
        if self.residual:
            by_shift, by_twist = self.residual.split(slopes[self.parts[3]])
            _outer(pose.shift_waves[:, None], by_point, by_shift)
            _outer(pose.twist_waves[:, None], by_turns, by_twist)
        if velocities is None or not velocities.any():
            slopes[0] = 0.0
        else:  # The residual's own slope is left out: it is a thousandth of this.
            speeds = self._gains(values, pose) * velocities.T
            slopes[0] = -np.einsum("jn,jnd->nd", speeds, by_joints)
        return images, slopes

    def misses(self, values: Array, rows: Rows) -> Array:
        """Seen minus predicted images."""
        angles, directions, velocities, hands = columns(rows, self.joints)
        angles = angles - values[0] * velocities
        return self._seen(hands) - self.images(values, angles, directions, velocities)

    def linearise(self, values: Array, rows: Rows) -> tuple[Array, Array]:
        """`misses`, and the derivatives of the predictions (values, poses * dims)."""
        angles, directions, velocities, hands = columns(rows, self.joints)
        angles = angles - values[0] * velocities
        images, slopes = self.by_values(values, angles, directions, velocities)
        return self._seen(hands) - images, slopes.reshape(self.size, -1)

    def state(self) -> State:
        return {
            "geometry": self.geometry.state(),
            "origin": self.origin.copy(),
            "scale": self.scale,
            "spans": self.wear.spans.copy(),
            "detail": int(self.detail),
            "play": self.play and self.play.state(),
            "breakpoints": self.breakpoints.joint_of[:] if self.breakpoints else [],
        }

    @classmethod
    def from_state(cls, limits: Array, options: ModelOptions, state: State) -> "Model":
        return cls(
            geometry_class(limits, options).from_state(limits, options, state["geometry"]),
            np.array(state["origin"], dtype=float).reshape(options.dims),
            float(state["scale"]),
            np.array(state["spans"], dtype=float).reshape(limits.shape),
            options,
            Detail(state["detail"]),
            None if state["play"] is None else Play.from_state(len(limits), state["play"]),
            Breakpoints(state["breakpoints"], len(limits)) if state["breakpoints"] else None,
        )

    def _seen(self, hands: Array) -> Array:
        farthest = _FARTHEST * self.scale
        return np.minimum(np.maximum(hands - self.origin, -farthest), farthest) / self.scale

    def _pose(
        self,
        values: Array,
        angles: Array,
        directions: Array | None,
        velocities: Array | None = None,
    ) -> _Pose:
        features = self.wear.features(angles, directions)
        joints = self.wear.joint_angles(values[self.parts[0]], features)
        if self.breakpoints:
            errors = self.breakpoints.errors(values[self.parts[5]], features[GAIN])
            joints += errors * self.wear.units
        smooth: tuple[Array, ...] = ()
        if self.residual:
            across = features[GAIN] / self.wear.halves[:, None]
            shift, twist = self.residual.shift, self.residual.twist
            shift_values, twist_values = self.residual.split(values[self.parts[3]])
            shift_waves, twist_waves = shift.features(across), twist.features(across)
            joints += twist.outputs(twist_values, twist_waves) * self.wear.units
            smooth = shift.outputs(shift_values, shift_waves), shift_waves, twist_waves
        motors = Motors(joints, directions, velocities)
        if self.play:
            joints = joints + self.play.errors(values[self.parts[4]], motors)
        return _Pose(features, motors, joints, *smooth)

    def _gains(self, values: Array, pose: _Pose) -> Array:
        """d motor / d reading: (joints, poses)."""
        gains = self.wear.slopes(values[self.parts[0]], pose.features)
        if self.breakpoints:
            gains += self.breakpoints.slopes(values[self.parts[5]], pose.features[GAIN])
        return gains

    def _project(self, values: Array, points: Array) -> Array:
        if not self.geometry.planar:
            return points
        return as_pairs(Camera.of(values[self.parts[2]]).project(as_complex(points)))


def _through(by_camera: camera.Complex, slopes: Array) -> Array:
    """Derivatives of points, as derivatives of their images."""
    return as_pairs(slopes[..., 0] * by_camera[0] + slopes[..., 1] * by_camera[1])


def _outer(factors: Array, vectors: Array, out: Array) -> None:
    """out (a * b, poses, dims) = factors (a, b or 1, poses) times vectors (b, poses, dims)."""
    out = out.reshape(len(factors), len(vectors), *out.shape[1:])
    for axis in range(out.shape[-1]):  # NumPy is slow when the innermost loop is this short
        np.multiply(factors, vectors[..., axis], out=out[..., axis])
