"""A model on disk, with the names and units of the columns that it was fitted on."""

from typing import NamedTuple

from arm_learning.arm_model import ArmModel
from arm_learning.errors import InputError
from arm_learning.models.table_units import TableUnits
from arm_learning.storage import checkpoints
from arm_learning.storage.atomic import PathLike
from arm_learning.storage.column_names import AXES, DEGREES, RADIANS, Column, numbered


def table_units(model: ArmModel, length: float = 0.0, link: int = 1) -> TableUnits:
    """The millimetre scale by the true `length` of one `link`, or else by the model's options."""
    if not (length or model.options.known_length):
        raise InputError("millimetres need the true length of one link: add --known-length")
    units = model.table_units(length, link) if length else model.table_units()
    if units is None:
        raise InputError("the model has not learned its links yet, so it has no millimetre scale")
    return units


class SavedModel(NamedTuple):
    model: ArmModel
    inputs: list[Column]
    outputs: list[Column]
    in_radians: list[bool]

    def input_headings(self, degrees: bool) -> list[str]:
        return [
            column.heading_in(DEGREES if degrees else RADIANS) if is_angle else column.heading
            for column, is_angle in zip(self.inputs, self.in_radians, strict=True)
        ]

    def save(self, path: PathLike) -> None:
        columns = {name: getattr(self, name) for name in self._fields[1:]}
        checkpoints.save(path, self.model.state(), {"columns": columns})

    @classmethod
    def load(cls, path: PathLike) -> "SavedModel":
        """A model that the node or `ArmModel.save` wrote gets the usual names."""
        model, extras = checkpoints.load_with_extras(path, ArmModel.from_saved_state)
        joints = len(model.limits)
        if "columns" not in extras:
            return cls(
                model,
                [Column.parse(name) for name in numbered("theta", joints)],
                [Column.parse(name) for name in AXES[: model.dims]],
                [k + 1 not in model.options.prismatic for k in range(joints)],
            )
        try:
            columns = extras["columns"]
            inputs, outputs = (
                [Column(*map(str, column)) for column in columns[name]]
                for name in ("inputs", "outputs")
            )
            in_radians = [bool(flag) for flag in columns["in_radians"]]
            if [len(inputs), len(in_radians), len(outputs)] != [joints, joints, model.dims]:
                raise ValueError("they do not match its joints and dims")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the column names in {path} are damaged ({error})") from error
        return cls(model, inputs, outputs, in_radians)
