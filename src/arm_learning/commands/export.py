"""`arm-learning export`: a saved model's geometry as a URDF, and how much error that adds."""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics.fit import Fit
from arm_learning.models.plain_arm import PlainArm, plain_arm
from arm_learning.models.table_units import TableUnits, check_known_length
from arm_learning.offline.console import amount, print_json, printable, tell
from arm_learning.offline.saved_model import SavedModel
from arm_learning.storage import atomic, urdf
from arm_learning.storage.run_log import MODEL

_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254}
_WORTH_GAINS = 0.6  # the share of the error that must be left, at most, to suggest them


class _Frame(NamedTuple):
    """Where the URDF stands, and the unit in which its error is stated."""

    from_geometry: Callable[[Array], Array]  # gives the URDF's metres
    unit: str
    metres: float  # in one `unit`
    about: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", type=Path, help="a saved model, or a folder that has one"
    )
    parser.add_argument("--out", type=Path, help="write the URDF to this file instead of printing")
    parser.add_argument("--json", action="store_true", help="print the URDF and its error as JSON")
    parser.add_argument("--name", default="learned_arm", help="the robot's name")
    parser.add_argument("--joints", metavar="A,B", help="names for the joints")
    parser.add_argument(
        "--gains",
        action="store_true",
        help="keep each joint's learned gain, as a mimic joint; not every library follows those",
    )
    parser.add_argument(
        "--unit", choices=list(_METRES), help="of the hand positions, if their columns did not say"
    )
    ModelOptions.add_flags(parser, ("known_length", "known_link"))
    parser.set_defaults(known_length=None, known_link=None)  # as saved with the model


def run(args: argparse.Namespace) -> int:
    path = args.model / MODEL if args.model.is_dir() else args.model
    atomic.refuse_overwriting(args.out, path)
    saved = SavedModel.load(path)
    model = saved.model
    if not hasattr(model.learner, "fitted"):
        raise InputError(
            f"method {model.method} learns no geometry to export; fit with auto or physical"
        )
    if (fit := model.learner.fitted) is None:
        raise InputError(f"{path} has not learned enough yet: it saw {model.samples} samples")
    names = [column.name for column in saved.inputs]
    if args.joints is not None:
        names = [name.strip() for name in args.joints.split(",")]
    if len(names) != len(model.limits):
        raise InputError(f"--joints has {len(names)} names for {len(model.limits)} joints")

    frame = _frame(saved, fit, args)
    arm = plain_arm(fit, frame.from_geometry, args.gains)
    rms, worst = _error(arm, frame)
    note = [
        f"This URDF adds {amount(rms, frame.unit)} RMS, and at most {amount(worst, frame.unit)}, "
        f"to the learned model's error, over {len(arm.misses)} poses in the range that it learned.",
        "It has no backlash, encoder error, bending or camera. Effort and velocity are not known.",
        frame.about,
    ]
    for joint, why in model.parameters().get("undetermined_joints", {}).items():
        note.append(f"Joint {names[int(joint) - 1]} is undetermined: {why}.")
    text = urdf.urdf_text(arm, names, model.limits, args.name, "\n".join(note))
    if not args.gains:
        better = _error(plain_arm(fit, frame.from_geometry, True), frame)[0]
        if better < _WORTH_GAINS * rms:
            note.append(f"With --gains it would add {amount(better, frame.unit)} RMS.")

    document = text.encode("ascii", "xmlcharrefreplace")
    if args.out:
        with atomic.replacing(args.out) as file:
            file.write(document)
    if args.json:
        frames = {"base": urdf.BASE, "tip": urdf.HAND, "joints": names}
        error = {"added_rms": rms, "added_max": worst, "unit": frame.unit}
        print_json({**error, "metres_per_unit": frame.metres, **frames, "urdf": text})
    elif not args.out:
        sys.stdout.write(document.decode())
    if args.out and not args.json:
        print(printable("\n".join([f"Wrote {args.out}", *note])))
    else:
        tell("\n".join(note))
    return 0


def _error(arm: PlainArm, frame: _Frame) -> tuple[float, float]:
    misses = arm.misses / frame.metres
    return float(np.sqrt(np.mean(misses**2))), float(misses.max())


def _frame(saved: SavedModel, fit: Fit, args: argparse.Namespace) -> _Frame:
    model = saved.model
    given = {name: getattr(args, name) for name in ("known_length", "known_link")}
    options = dataclasses.replace(
        model.options, **{k: v for k, v in given.items() if v is not None}
    )
    if options.known_length:
        check_known_length(options, len(model.limits))
        table = TableUnits(fit, model.limits, options.known_length, options.known_link)
        about = f"{urdf.BASE} is on the table, at the shoulder."
        return _Frame(lambda points: table.plane_to_mm(points) / 1000, "mm", 1e-3, about)

    stated = saved.outputs[0].unit
    if args.unit and stated and args.unit != stated:
        raise InputError(f"--unit is {args.unit}, but the model was fitted on columns in {stated}")
    unit = args.unit or stated
    metres = _METRES.get(unit, 1.0)
    about = f"{urdf.BASE} is the frame of the hand positions."
    if unit not in _METRES:
        about += f" One {unit or 'unit'} of theirs is written as one metre."
    if model.dims == 2:
        about += " A known length gives true metres on the table, free of the camera's tilt."
    return _Frame(lambda p: metres * fit.model.from_plane(fit.values, p), unit, metres, about)
