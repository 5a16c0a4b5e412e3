"""Each method of the lecture against its usual peer, on the same samples."""

import statistics
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim.samples import forward_rms, observe, random_poses
from arm_learning.sim.truth import Array, TrueArm
from benchmarks.harness import Table, check, optional, race, timed

SAMPLES = 2000
TARGETS = {"physical": 2, "trig": 2, "polynomial": 2, "local": 2, "table": 5, "network": 5}

#: A peer's error in pixels, and its CPU seconds a sample.
Result = tuple[float, float]


class Trial(NamedTuple):
    arm: TrueArm
    poses: Array
    hands: Array
    unseen: Array

    @classmethod
    def drawn(cls, seed: int, outliers: float = 0.0) -> "Trial":
        arm, draw = TrueArm(seed), np.random.default_rng(seed)
        poses = random_poses(arm, SAMPLES, draw)
        hands = observe(arm, poses, draw, outliers=outliers)
        return cls(arm, poses, hands, random_poses(arm, 500, draw))

    def taught(self, method: str, predicting: bool = False, **options: Any) -> ArmModel:
        model = ArmModel(self.arm.limits, method=method, **options)
        for pose, hand in zip(self.poses, self.hands, strict=True):
            if predicting:
                model.forward(pose)
            model.learn(pose, hand)
        model.forward(self.poses[0])  # so that work put off is counted
        return model

    def error(self, predicted: Array) -> float:
        return forward_rms(self.arm, self.unseen, predicted)

    def miss(self, model: ArmModel) -> float:
        targets = self.arm.hand(self.unseen)
        return forward_rms(self.arm, model.inverse(targets, self.unseen[::-1]).angles, targets)

    def features(self, method: str) -> tuple[Array, Array]:
        learner: Any = ArmModel(self.arm.limits, method=method).learner
        seen, unseen = (learner.basis.features(poses) for poses in (self.poses, self.unseen))
        return np.ascontiguousarray(seen), unseen

    def standard_hands(self) -> tuple[Array, Callable[[Array], float]]:
        """Hands as scikit-learn likes them, and the error of predictions of those."""
        mean, spread = self.hands.mean(axis=0), self.hands.std()
        return (self.hands - mean) / spread, lambda found: self.error(found * spread + mean)


def _filters(features: Array, hands: Array, predicting: bool = False) -> Array:
    import padasip

    filters = [
        padasip.filters.FilterRLS(features.shape[1], mu=1.0, eps=1e-6, w="zeros") for _ in "xy"
    ]
    for row, hand in zip(features, hands.tolist(), strict=True):
        for each, seen in zip(filters, hand, strict=True):
            if predicting:
                each.predict(row)
            each.adapt(seen, row)
    return np.column_stack([each.w for each in filters])


def _rls(trial: Trial, method: str) -> Result:
    seen, unseen = trial.features(method)
    seconds, weights = timed(lambda: _filters(seen, trial.hands))
    return trial.error(unseen @ weights), seconds / SAMPLES


def _sgd(trial: Trial, passes: int) -> Result:
    from sklearn.linear_model import SGDRegressor

    (seen, unseen), (hands, error) = trial.features("trig"), trial.standard_hands()

    def regressor(step: float) -> Any:
        how = {"learning_rate": "constant", "max_iter": passes, "tol": None, "shuffle": False}
        return SGDRegressor(eta0=step, alpha=0.0, **how)

    def score(step: float) -> float:
        return error(
            np.column_stack([regressor(step).fit(seen, h).predict(unseen) for h in hands.T])
        )

    best, step = min((score(step), step) for step in (0.003, 0.01, 0.03, 0.06))
    if passes > 1:
        return best, timed(lambda: score(step))[0] / SAMPLES
    one = regressor(step)
    seconds, _ = timed(lambda: [one.partial_fit(seen[[i]], hands[[i], 0]) for i in range(200)])
    return best, 2 * seconds / 200


def _mlp(trial: Trial, online: bool) -> Result:
    from sklearn.neural_network import MLPRegressor

    hands, error = trial.standard_hands()

    def trained(**how: Any) -> Result:
        network = MLPRegressor(activation="tanh", alpha=0.0, random_state=0, **how)
        rows = [slice(i, i + 1) for i in range(SAMPLES)] if online else [slice(None)]
        train = network.partial_fit if online else network.fit
        seconds, _ = timed(lambda: [train(trial.poses[row], hands[row]) for row in rows])
        return error(network.predict(trial.unseen)), seconds / SAMPLES

    if online:
        return min(trained(hidden_layer_sizes=(48, 48), learning_rate_init=r) for r in (1e-3, 3e-3))
    return trained(hidden_layer_sizes=(48,), solver="lbfgs", max_iter=1000, tol=0.0)


def _neighbours(trial: Trial) -> Result:
    from sklearn.neighbors import KNeighborsRegressor

    def trained(count: int) -> Result:
        peer = KNeighborsRegressor(count, weights="distance")
        seconds, _ = timed(lambda: peer.fit(trial.poses, trial.hands))
        return trial.error(peer.predict(trial.unseen)), seconds

    return min(map(trained, (3, 5, 8, 12)))


def _ours(trial: Trial, method: str, online: bool, **options: Any) -> Result:
    if online:
        seconds, model = timed(lambda: trial.taught(method, **options))
    else:
        model = ArmModel(trial.arm.limits, method=method, **options)
        seconds, _ = timed(lambda: model.fit(trial.poses, trial.hands))
    return trial.error(model.forward(trial.unseen)), seconds / SAMPLES


def _accuracy(seeds: range) -> Table:
    rows = []
    for method in (*TARGETS, "linear"):
        results = []
        for seed in seeds:
            trial, dirty = Trial.drawn(seed), Trial.drawn(seed, outliers=0.05)
            model, soiled = trial.taught(method), dirty.taught(method)
            errors = trial.error(model.forward(trial.unseen)), trial.miss(model)
            results.append((*errors, dirty.error(soiled.forward(dirty.unseen))))
        middle, worst = np.median(results, axis=0).tolist(), np.max(results, axis=0).tolist()
        check(max(worst[:2]) < TARGETS.get(method, np.inf), f"{method} within its target")
        rows.append([f"`{method}`", TARGETS.get(method), *np.ravel([middle, worst], "F").tolist()])
    note = (
        f"RMS pixels from the truth on unseen poses, after {SAMPLES:,} random poses of a sound arm "
        f"(0.5 px noise, 200 px reach) learned one by one. Median and worst of {len(seeds)} arms."
    )
    header = ["method", "target", "forward", "worst", "inverse", "worst", "5% wild", "worst"]
    return Table("The methods", note, header, rows)


def _peers(trials: list[Trial]) -> Table:
    contests: list[tuple[str, str, bool, dict[str, str], Callable[[Trial], Result]]] = []
    if optional("padasip"):
        for name in ("linear", "trig", "polynomial", "table"):
            contests.append((name, "padasip RLS", True, {}, lambda t, name=name: _rls(t, name)))
    if optional("sklearn"):
        contests += [
            ("trig", "SGDRegressor", True, {"update": "sample_gradient"}, lambda t: _sgd(t, 1)),
            ("trig", "SGDRegressor", False, {"update": "batch_gradient"}, lambda t: _sgd(t, 200)),
            ("network", "MLPRegressor, Adam", True, {}, lambda t: _mlp(t, True)),
            ("network", "MLPRegressor, L-BFGS", False, {}, lambda t: _mlp(t, False)),
            ("local", "KNeighborsRegressor", True, {}, _neighbours),
        ]
    rows = []
    for method, name, online, options, peer in contests:
        results = [(*_ours(trial, method, online, **options), *peer(trial)) for trial in trials]
        error, seconds, their_error, their_seconds = np.median(results, axis=0).tolist()
        label = ", ".join([f"`{method}`", *options.values(), "online" if online else "batch"])
        errors = [error, their_error, their_error / error]
        rows.append(
            [label, name, *errors, seconds * 1e6, their_seconds * 1e6, their_seconds / seconds]
        )
    note = (
        f"The same samples; medians of {len(trials)} arms. The target is half the peer's error "
        "or, at the same optimum, twice its speed. Peers get our features ready-made, scaled "
        "hands, and the best of several step sizes or neighbour counts, chosen on the test "
        "poses. The neighbours' time is one refit. A peer that is not installed has no row."
    )
    header = ["method", "peer", "px", "peer's px", "× better", "µs a sample", "peer's", "× faster"]
    return Table("Each method against its usual peer", note, header, rows)


def _trig_speed(trial: Trial, rounds: int) -> Table:
    seen, unseen = trial.features("trig")
    rows = []
    for label, predicting in (("`learn`", False), ("`forward`, then `learn`", True)):
        seconds, results = race(
            {
                "ours": lambda p=predicting: trial.taught("trig", p),
                "peer": lambda p=predicting: _filters(seen, trial.hands, p),
            },
            rounds,
        )
        apart = np.abs(results["ours"].forward(trial.unseen) - unseen @ results["peer"])
        check(statistics.median(apart.ravel()) < 0.1, "trig and padasip reach the same fit")
        ours, peer = (seconds[name] / SAMPLES * 1e6 for name in ("ours", "peer"))
        rows.append([label, ours, peer, peer / ours])
    note = (
        f"CPU time a sample through `ArmModel`, with {seen.shape[1]} features and two outputs. "
        "Ours includes input checks, features and the screen for wild samples; padasip gets its "
        "features ready-made. The target for `learn` is 5×."
    )
    return Table("`trig` against padasip's RLS", note, ["call", "µs", "padasip", "× faster"], rows)


def run(seed: int, quick: bool) -> list[Table]:
    seeds = range(seed, seed + (1 if quick else 6))
    trials = [Trial.drawn(each) for each in seeds[:3]]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        tables = [_accuracy(seeds), _peers(trials)]
    if optional("padasip"):
        tables.append(_trig_speed(trials[0], 1 if quick else 5))
    return tables
