"""A fit as plain state, and back."""

import numpy as np

from arm_learning.models.checks import restored
from arm_learning.models.learner import Array, State
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics.fit import Discrepancy, Fit
from arm_learning.models.physics.gaussian import Summary
from arm_learning.models.physics.model import Model
from arm_learning.models.physics.prior import Prior


def fit_state(fit: Fit) -> State:
    return {
        "model": fit.model.state(),
        "values": fit.values,
        "prior": fit.prior._asdict(),
        "noise": [fit.noise, fit.widening, fit.earlier_noise, float(fit.noise_freedom)],
        "jitter": fit.jitter,
        "discrepancy": fit.discrepancy._asdict(),
        "rows": fit.rows,
        "weights": fit.weights,
        "recent": {**fit.recent._asdict(), "samples": float(fit.recent.samples)},
        "legacy": {**fit.legacy._asdict(), "samples": float(fit.legacy.samples)},
        "precision": fit.precision,
        "root": fit.root,
    }


def fit_from_state(limits: Array, options: ModelOptions, state: State) -> Fit:
    model = Model.from_state(limits, options, state["model"])
    size = model.size
    rows = checked(state["rows"], -1, 3 * len(limits) + options.dims)
    noise, widening, earlier_noise, noise_freedom = checked(state["noise"], 4).tolist()
    inflation = restored(state["discrepancy"]["inflation"], ()).item()
    fit = Fit(
        model=model,
        values=checked(state["values"], size),
        prior=Prior(*(checked(state["prior"][name], size) for name in Prior._fields)),
        noise=noise,
        rows=rows,
        weights=checked(state["weights"], len(rows)),
        recent=_summary(state["recent"], size),
        legacy=_summary(state["legacy"], size),
        precision=checked(state["precision"], size, size),
        root=checked(state["root"], size, size),
        jitter=checked(state["jitter"], 1 + len(limits)),
        discrepancy=Discrepancy(checked(state["discrepancy"]["joints"], len(limits)), inflation),
        widening=widening,
        earlier_noise=earlier_noise,
        noise_freedom=noise_freedom,
        solved=True,
    )
    checked([*model.origin, model.scale, *model.wear.spans.flat], -1)
    scales = noise, widening, inflation, model.scale, *fit.prior.spreads, *model.wear.halves
    if min(*scales, len(rows)) <= 0:
        raise ValueError("a scale, a spread or a count is not positive")
    return fit


def checked(numbers: object, *shape: int) -> Array:
    return np.ascontiguousarray(restored(numbers, shape))


def _summary(state: State, size: int) -> Summary:
    return Summary(
        checked(state["precision"], size, size),
        checked(state["pull"], size),
        checked(state["anchor"], size),
        float(state["samples"]),
    )
