"""Runs `arm-learning` in this process, and writes the tables that it reads."""

import contextlib
import io
import json
from typing import NamedTuple

import numpy as np

from arm_learning.cli import main
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err

        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)

    @property
    def refusal(self):
        assert (self.code, self.out) == (2, ""), self
        return self.err


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main(list(map(str, arguments)))
    return Result(code, out.getvalue(), err.getvalue())


def arm_rows(count=200, seed=1, joints=2, outliers=0.0):
    """A hidden arm, and rows of its angles and seen hands."""
    arm, draw = TrueArm(seed, joints), np.random.default_rng(seed)
    poses = samples.random_poses(arm, count, draw)
    return arm, np.hstack([poses, samples.observe(arm, poses, draw, outliers=outliers)])


def write_rows(path, rows, header="theta1,theta2,x,y"):
    np.savetxt(path, rows, delimiter=",", header=header, comments="", fmt="%.17g", encoding="utf-8")
    return path
