"""A circle drawn blind by the worn simulated arm."""

import numpy as np

from arm_learning.control.loop import READY
from arm_learning.sim.rig import Rig
from arm_learning.sim.settings import SimSettings
from arm_learning.sim.truth import REACH_PIXELS, Array
from benchmarks.harness import Table, check, timed

RADIUS = 0.125 * REACH_PIXELS


def blind_circle(seed: int, **loop_settings: float) -> tuple[Array, float]:
    """Get ready, then draw in the dark. Gives each tick's true miss, and the time to plan."""
    sim = SimSettings(seed=seed, wear=1.0, camera_delay=0.12, stamp_error=-0.6, outliers=0.05)
    rig = Rig(sim, **loop_settings)
    check(rig.run_until(READY), "the arm gets ready")
    rig.change(lights=False)
    rig.run(0.5)
    poses = np.linspace([0.0, 0.0], [0.0, rig.arm.truth.limits[1, 1]], 100)
    reaches = np.linalg.norm(rig.arm.truth.on_table(poses), axis=1)
    midway = np.abs(reaches - (reaches.min() + reaches.max()) / 2).argmin()
    centre, headings = rig.arm.truth.hand(poses[midway]), np.linspace(0, 2 * np.pi, 361)
    points = centre + RADIUS * np.column_stack([np.cos(headings), np.sin(headings)])
    seconds, refusal = timed(lambda: rig.loop.on_path(rig.now, points.tolist()))
    check(refusal is None, f"the circle is accepted, not: {refusal}")
    trace = []
    rig.run(120, lambda: trace.append(rig.arm.hand(rig.now)) or rig.loop.state == READY)
    offsets = (np.array(trace) - centre) @ [1, 1j]
    # The drawing is the last full turn, and the pause at its start.
    turned = np.unwrap(np.angle(offsets))
    check(np.ptp(turned) > 6.2, "the hand goes all the way round")
    underway = np.flatnonzero(turned < turned[-1] - 2 * np.pi + 0.1)[-1]
    resting = np.flatnonzero(np.abs(np.diff(offsets[:underway])) < 0.002)[-1]
    return np.abs(np.abs(offsets[resting:]) - RADIUS), seconds


def run(seed: int, quick: bool) -> list[Table]:
    seeds, rows = range(seed, seed + (2 if quick else 16)), []
    for max_speed in (0.5, 2.0):
        circles = [blind_circle(each, max_speed=max_speed) for each in seeds]
        worst = [100 * misses.max() / REACH_PIXELS for misses, _ in circles]
        rms = [100 * np.sqrt(np.mean(misses**2)) / REACH_PIXELS for misses, _ in circles]
        within = f"{sum(each <= 0.5 for each in worst)} of {len(seeds)}"
        planning = 1e3 * np.median([seconds for _, seconds in circles])
        rows.append([max_speed, np.median(rms), np.median(worst), max(worst), within, planning])
    note = (
        f"{len(seeds)} worn arms, with a late camera and 5% wild detections, explore until "
        "`ready`; then the lights go off, and each draws a circle whose radius is 1/8 of its "
        "reach. Errors are the true hand's distance from the circle, in % of the reach. The "
        "target is 0.5%."
    )
    header = [
        "max_speed (rad/s)",
        "RMS",
        "furthest, median arm",
        "furthest, worst arm",
        "on target",
        "plan (ms)",
    ]
    return [Table("A circle drawn blind", note, header, rows)]
