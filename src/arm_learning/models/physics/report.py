"""What a fit learned, for people."""

import cmath
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics import undetermined, wear
from arm_learning.models.physics.camera import Camera
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.two_link import TwoLink

_FIXED = {
    "upper_link_length": "the camera's zoom has the same effect",
    "shoulder_bias": "the camera's roll has the same effect",
    "shoulder_sign": "a mirror has the same effect, so gains are signed as the image shows them",
}


def too_few_poses(poses: int, joints: int, dims: int) -> dict[str, Any]:
    fewest = 4 if joints == dims == 2 else undetermined.fewest_poses(joints, dims)
    cause = "the poses move the joints in too few combinations, or the hand never moved"
    if poses < fewest:
        cause = (
            f"{joints} joints in {dims} dimensions need at least {fewest} distinct poses, "
            f"and there are {poses}"
        )
    return {"too_few_poses": cause}


def describe(fit: Fit, limits: Array) -> dict[str, Any]:
    """The quantities that the samples determine, and their standard errors under the same names."""
    model, geometry = fit.model, fit.model.geometry
    measures = _joint_measures(fit)
    described: dict[str, Any] = {}
    if isinstance(geometry, TwoLink):
        measures = {**measures, **_two_link_measures(fit, geometry)}
    else:
        part = model.parts[1]
        described = geometry.describe(fit.values[part], fit.covariance[part, part], model.scale)
    described |= {name: np.asarray(f(fit.values)).tolist() for name, f in measures.items()}
    errors = {name: _standard_error(fit, f) for name, f in measures.items()}
    described["standard_errors"] = {**described.get("standard_errors", {}), **errors}
    if isinstance(geometry, TwoLink):
        described["fixed"] = dict(_FIXED)
    if geometry.planar:
        camera = Camera.of(fit.values[model.parts[2]])
        described["camera"] = {
            "base": model.from_plane(fit.values, np.zeros((1, 2)))[0].tolist(),
            "reach": model.scale * abs(camera.turn),
            "perspective": abs(camera.tilt),
            "radial_distortion": camera.barrel,
        }
    described["undetermined_joints"] = undetermined.undetermined_joints(fit, limits)
    described["noise"] = fit.noise * model.scale
    if fit.jitter.any():
        described["stamp_jitter"] = float(fit.jitter[0] * fit.noise)
        described["joint_jitter"] = (fit.jitter[1:] * fit.noise * model.wear.units).tolist()
    if model.breakpoints:
        described["breakpoints"] = _breakpoints(fit, model.breakpoints.joint_of)
    if fit.discrepancy.inflation > 1:
        described["repeatability"] = (fit.discrepancy.joints * model.wear.units).tolist()
    described["outlier_share"] = float(np.mean(fit.weights < 0.5))
    if model.detail > wear.Detail.IDEAL:
        described["uses_residual"] = model.detail == wear.Detail.RICH
    return described


def _breakpoints(fit: Fit, joint_of: list[int]) -> list[dict[str, float]]:
    centres, units = fit.model.wear.centres.tolist(), fit.model.wear.units.tolist()
    rows = fit.values[fit.model.parts[5]].reshape(-1, 4).tolist()
    return [
        {
            "joint": joint + 1,
            "at": centres[joint] + units[joint] * place,
            "step": 2 * step * units[joint],
            "change_of_gain": 2 * bend,
        }
        for joint, (bend, step, place, _) in zip(joint_of, rows, strict=True)
    ]


def _joint_measures(fit: Fit) -> dict[str, Callable[[Array], Any]]:
    model = fit.model
    # Gain and harmonics overlap, so the gain given is the slope of a line through them all.
    angles = model.wear.unwrapped(fit.rows[:, : model.joints])
    offsets = angles - angles.mean(axis=0)
    lever = offsets / np.maximum((offsets**2).sum(axis=0), 1e-300)

    def gains(values: Array) -> Array:
        slopes = (model.motor_angles(values, angles) * lever).sum(axis=0)
        return np.where(lever.any(axis=0), slopes, 1 + values[model.indices("gain")])

    def encoder_error(values: Array) -> Array:
        return (model.motor_angles(values, angles) - gains(values) * offsets).std(axis=0)

    measures: dict[str, Callable[[Array], Any]] = {"gains": gains}
    if model.detail > wear.Detail.IDEAL:
        backlash = model.indices("backlash")
        measures["backlash"] = lambda values: 2 * values[backlash] * model.wear.units
        measures["encoder_error"] = encoder_error
    if play := model.play:
        measures["loaded_play"] = lambda values: 2 * np.abs(play.split(values[model.parts[4]])[2])
    return measures


def _two_link_measures(fit: Fit, geometry: TwoLink) -> dict[str, Callable[[Array], Any]]:
    model, rates = fit.model, geometry.rates
    gains = _joint_measures(fit)["gains"]
    ratios = np.where(rates[0] != 0, rates[0], rates[1])
    angles = model.wear.unwrapped(fit.rows[:, :2])

    def forearm(values: Array) -> complex:
        return complex(*values[model.parts[1]][:2]) / geometry.upper

    def elbow_bias(values: Array) -> float:
        """The angle between the links when both joints read zero."""
        biases = (model.motor_angles(values, angles) - gains(values) * angles).mean(axis=0)
        return cmath.phase(forearm(values) * cmath.exp(1j * (rates[1] - rates[0]) @ biases))

    return {
        "link_ratio": lambda values: abs(forearm(values)),
        "gains": lambda values: ratios * gains(values),
        "elbow_bias": elbow_bias,
    }


def _standard_error(fit: Fit, measure: Callable[[Array], Any]) -> Any:
    """By the delta method, along the rows of the covariance's root that reach the arm's values."""
    step, centre = 1e-3, np.asarray(measure(fit.values))
    parts = fit.model.parts
    arm = np.r_[: parts[1 if fit.model.joints == 2 else 0].stop, parts[4], parts[5]]
    variance = np.zeros_like(centre)
    for row in np.linalg.qr(fit.root[:, arm], mode="r"):
        values = fit.values.copy()
        values[arm] += step * row
        change = (measure(values) - centre + math.pi) % math.tau - math.pi  # a bias may wrap
        variance = variance + (change / step) ** 2
    return np.sqrt(variance).tolist()
