"""The inverse: its speed against SciPy and roboticstoolbox, and the three ways compared."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from arm_learning import ArmModel
from arm_learning.models.inverse.pair import BESIDE
from arm_learning.sim.samples import forward_rms, observe, random_poses
from arm_learning.sim.truth import Array, TrueArm
from benchmarks.harness import Table, check, optional, race

_BATCH, _SINGLES, _BY_SCIPY = 10_000, 2000, 100


def _learned(seed: int, wear: float, **options: Any) -> tuple[TrueArm, ArmModel]:
    arm, draw = TrueArm(seed, wear=wear), np.random.default_rng(seed)
    poses = random_poses(arm, 2000, draw)
    model = ArmModel(arm.limits, **options)
    model.fit(poses, observe(arm, poses, draw))
    return arm, model


def _bare_arm(links: Array) -> Callable[[Array], Array]:
    """Equation 3: all that the peers are asked to invert."""

    def hand(angles: Array) -> Array:
        headings = np.cumsum(angles, axis=-1)
        return np.stack([np.cos(headings) @ links, np.sin(headings) @ links], axis=-1)

    return hand


def _ik_lm(arm: TrueArm, targets: Array, near: Array) -> Callable[[], Array] | None:
    if not (toolbox := optional("roboticstoolbox")):
        return None
    steps = []
    for joint, (limits, link) in enumerate(zip(arm.limits, arm.links, strict=True)):
        steps += [toolbox.ET.Rz(qlim=limits, jindex=joint), toolbox.ET.tx(link)]
    chain, mask = toolbox.ETS(steps), np.array([1.0, 1, 0, 0, 0, 0])
    frames = np.tile(np.eye(4), (len(targets), 1, 1))
    frames[:, :2, 3] = targets
    pairs = list(zip(frames, near, strict=False))
    return lambda: [chain.ik_LM(frame, q0=start, mask=mask, k=0.1) for frame, start in pairs]


def _speed(seed: int, wear: float, method: str, rounds: int) -> list[Any]:
    arm, model = _learned(seed, wear, method=method)
    poses, near = random_poses(arm, 2 * _BATCH, np.random.default_rng(seed + 1)).reshape(2, -1, 2)
    targets, bare = model.forward(poses), _bare_arm(arm.links)
    bare_targets = bare(poses)
    pairs = list(zip(targets[:_SINGLES], near, strict=False))

    def by_scipy() -> list[Array]:
        return [
            least_squares(lambda q, t=target: bare(q) - t, start, bounds=tuple(arm.limits.T)).x
            for target, start in zip(bare_targets[:_BY_SCIPY], near, strict=False)
        ]

    rivals: dict[str, Callable[[], Any]] = {
        "one": lambda: [model.inverse(target, start) for target, start in pairs],
        "many": lambda: model.inverse(targets, near).angles,
        "scipy": by_scipy,
    }
    if toolbox := _ik_lm(arm, bare_targets[:_SINGLES], near):
        rivals["toolbox"] = toolbox
    seconds, results = race(rivals, rounds)
    results["one"] = [found.angles for found in results["one"]]
    if toolbox:
        results["toolbox"] = [found.q for found in results["toolbox"]]
    micros, solved = {}, {}
    for name, found in results.items():
        hand, wanted = (model.forward, targets) if name in ("one", "many") else (bare, bare_targets)
        misses = np.linalg.norm(hand(np.array(found)) - wanted[: len(found)], axis=1)
        if name in ("one", "many"):
            beside = np.linalg.norm(found - near[: len(found)], axis=1) < BESIDE
            stopped = (np.array(found)[..., None] == arm.limits).any(axis=(1, 2))
            allowed = np.where(beside & stopped, 3 * model.learner.noise, 1e-3)
            check((misses < allowed).all(), f"every target of {method} is hit")
        micros[name], solved[name] = (
            seconds[name] / len(found) * 1e6,
            np.mean(misses < 0.005 * arm.reach),
        )
    one, many, scipy = micros["one"], micros["many"], micros["scipy"]
    row = [
        f"`{method}`, {'worn' if wear else 'sound'}",
        one,
        many,
        scipy,
        f"{solved['scipy']:.0%}",
        scipy / one,
    ]
    if not toolbox:
        return [*row, "not installed", None, None, None]
    check(solved["toolbox"] > 0.9, "ik_LM is set up so that it solves its targets")
    peer = micros["toolbox"]
    return [*row, peer, f"{solved['toolbox']:.0%}", peer / one, peer / many]


def _ways(seeds: range) -> Table:
    rows = []
    for way in ("search", "direct", "average"):
        misses = []
        for seed in seeds:
            arm, model = _learned(seed, 0.0, inverse_by=way)
            poses, near = random_poses(arm, 1000, np.random.default_rng(seed + 1)).reshape(2, -1, 2)
            targets = arm.hand(poses)
            misses.append(forward_rms(arm, model.inverse(targets, near).angles, targets))
        rows.append([f"`{way}`", float(np.median(misses)), max(misses)])
    note = f"True RMS miss in pixels after 2,000 random poses, over {len(seeds)} sound arms."
    return Table("Ways to invert", note, ["inverse_by", "median", "worst"], rows)


def run(seed: int, quick: bool) -> list[Table]:
    cases = ((0.0, "auto"), (1.0, "auto"), (0.0, "trig"))
    rows = [_speed(seed, wear, method, 1 if quick else 7) for wear, method in cases]
    note = (
        "CPU µs a target, from a random `near`. Ours inverts the learned model, camera and wear "
        "included, picks the nearest branch and hits every target within 0.001 px, unless a limit "
        "stops it within the noise and right beside `near`. The peers "
        "invert the bare two-link arm at their default tolerances, `ik_LM` with its damping "
        "lowered to suit it; they have solved a target if within 0.5% of the reach. Targets: 30× "
        f"SciPy, 1× `ik_LM`, and 4× `ik_LM` for {_BATCH:,} at once."
    )
    header = ["model", "one", "at once", "SciPy", "solved", "× SciPy", "`ik_LM`", "solved"]
    header += ["one, × `ik_LM`", "at once, × `ik_LM`"]
    return [
        Table("Speed of the inverse", note, header, rows),
        _ways(range(seed, seed + (2 if quick else 8))),
    ]
