"""Gradient descent on the sum of squared errors: equations 12 to 15."""

import warnings
from collections.abc import Callable

import numpy as np

from arm_learning.models.learner import Alarm, Array, Learner, Rows

#: (parameters, rows) to those samples' errors (prediction minus seen) and d errors / d parameters.
#: Parameters (p,) go with errors (m,), and parameters (p, outputs) with errors (m, outputs).
Errors = Callable[[Array, Rows], tuple[Array, Array]]

_HALVINGS = 20


def cost(errors: Array) -> float:
    """Equation 14."""
    return float(np.vdot(errors, errors))


def gradient(errors: Array, slopes: Array) -> Array:
    """Equation 15, with the factor of 2 that the square gives."""
    return 2 * (slopes.T @ errors)


def report_divergence(learner: Learner) -> None:
    message = (
        f"gradient descent diverged with step_size {learner.options.step_size:g}, and that step "
        "was discarded; use a smaller step_size, or 0 to have it chosen"
    )
    learner.alarm = Alarm("diverged", message)
    warnings.warn(message, RuntimeWarning, stacklevel=2)


class GradientRule:
    """Equation 12, on all samples at once or on each in turn, as the learner's options say.

    `step_size` is for the mean cost of a sample, so it need not change as samples come. A step that
    raises the cost it was meant to lower is never returned.
    """

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self.per_sample = learner.options.update == "sample_gradient"
        #: Share of one sample's error that a chosen step removes. Lower it to average out noise.
        self.gain = 0.5

    def improve(self, parameters: Array, errors_of: Errors, rows: Rows, passes: int = 1) -> Array:
        """Better parameters, after going through `rows` `passes` times."""
        if not len(rows):
            return parameters
        with np.errstate(all="ignore"):
            if not self.per_sample:
                return self._descend(parameters, errors_of, rows, passes)
            for row in np.tile(rows, passes)[:, None]:
                parameters = self._descend(parameters, errors_of, row, 1)
        return parameters

    def _descend(self, parameters: Array, errors_of: Errors, rows: Rows, steps: int) -> Array:
        fixed = self._learner.options.step_size / len(rows)
        errors, slopes = errors_of(parameters, rows)
        for count in range(steps):
            uphill, before = gradient(errors, slopes), cost(errors)
            if not uphill.any():
                break
            size = fixed or self._chosen_size(uphill, slopes, count)
            for _ in range(_HALVINGS):
                trial = parameters - size * uphill
                errors, slopes = errors_of(trial, rows)
                if cost(errors) <= before or fixed:
                    break
                size /= 2
            if not cost(errors) <= before:
                # At the minimum, rounding alone can raise the cost.
                if fixed and not cost(errors) <= before * (1 + 1e-9) + 1e-24 * cost(parameters):
                    report_divergence(self._learner)
                break
            parameters = trial
        return parameters

    def _chosen_size(self, uphill: Array, slopes: Array, count: int) -> float:
        """A share of the step to the lowest point along the gradient, were the errors linear."""
        # Going exactly there zigzags down a valley; a short step now and then breaks the pattern.
        share = self.gain if self.per_sample else (1.0, 0.9, 0.6)[count % 3]
        return share * cost(uphill) / max(2 * cost(slopes @ uphill), 1e-300)
