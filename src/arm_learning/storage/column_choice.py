"""Decides which columns of a table hold the joints and which the hand."""

import re
from collections.abc import Sequence

from arm_learning.errors import InputError
from arm_learning.storage.column_names import AXES, DEGREES, RADIANS, Column, log_headings
from arm_learning.storage.source_options import SourceOptions
from arm_learning.storage.tables import Table

_RANGE = re.compile(r"(.+?)\.\.(.+)|(\d+)-(\d+)")


def sample_columns(table: Table, options: SourceOptions) -> tuple[list[int], list[int]]:
    """The inputs and the outputs."""
    inputs, outputs = named(table, options.inputs), named(table, options.outputs)
    if shared := set(inputs) & set(outputs):
        raise InputError(f"column {table.columns[min(shared)].heading} is both input and output")
    if not inputs and not outputs and (shape := log_shape(table)):
        return list(range(1, 1 + shape[0])), list(range(1 + shape[0], 1 + sum(shape)))
    free = [i for i in _measured(table) if i not in inputs + outputs]
    if len(free) + len(inputs) + len(outputs) == 2 and not any(c.joint for c in table.columns):
        free.sort(key=lambda i: table.columns[i].axis or "x")  # a curve: y against x
        return inputs or [free.pop(0)], outputs or free
    if not table.has_header:
        if inputs and outputs:
            return inputs, outputs
        if len(free) + len(inputs) + len(outputs) == 4 and {len(inputs), len(outputs)} <= {0, 2}:
            return inputs or free[:2], outputs or free[-2:]
        raise InputError(
            f"it has {len(table.numeric)} columns of numbers and no header; number the ones to "
            "use, as in --inputs 1..3 --outputs 4,5"
        )
    outputs = outputs or hand_columns(table, None, taken=inputs)
    return inputs or joint_columns(table, None, taken=outputs), outputs


def joint_columns(table: Table, count: int | None, taken: Sequence[int] = ()) -> list[int]:
    """`theta1`, `theta2` and so on, or their like. `count` is None if any number will do."""
    families: dict[str, dict[int, list[int]]] = {}
    for i, column in enumerate(table.columns):
        if column.joint and i not in taken:
            families.setdefault(column.joint[0], {}).setdefault(column.joint[1], []).append(i)
    if not families:
        free = [i for i in _measured(table) if i not in taken and not table.columns[i].axis]
        angles = [i for i in free if table.columns[i].unit in (DEGREES, RADIANS)]
        if len(free) == (count or 2):
            return free
        if len(angles) > 1 and count in (None, len(angles)):
            return angles
        raise _missing(table, "theta1", "--inputs")
    if len(families) > 1 and "theta" not in families:
        raise InputError(f"the joints may be {' or '.join(families)}; name them with --inputs")
    family = "theta" if "theta" in families else next(iter(families))
    found = families[family]
    first = 0 if 0 in found else 1
    numbers = range(first, first + (count or max(max(found) + 1 - first, 2)))
    return [_only(table, found.get(n, []), f"{family}{n}", "--inputs") for n in numbers]


def hand_columns(table: Table, dims: int | None, taken: Sequence[int] = ()) -> list[int]:
    """`x`, `y` and, if `dims` is 3 or it is None and there is one, `z`."""
    found: list[int] = []
    for axis in AXES[: dims or 3]:
        alike = [i for i, c in enumerate(table.columns) if c.axis == axis and i not in taken]
        unseen_so_far = alike and found and found[0] not in table.numeric
        if dims or axis != "z" or set(alike) & set(table.numeric) or unseen_so_far:
            exact = [i for i in alike if table.columns[i].key == axis]
            found.append(_only(table, exact or alike, axis, "--outputs"))
    return found


def named(table: Table, names: Sequence[str]) -> list[int]:
    """The columns that a flag lists: by name, by number, or as a range `first..last`."""
    columns: list[int] = []
    for name in names:
        span = _RANGE.fullmatch(name.strip())
        if span and not _matches(table, name):
            first, last = (_one_named(table, end) for end in filter(None, span.groups()))
            columns += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        else:
            columns.append(_one_named(table, name))
    if len(set(columns)) < len(columns):
        raise InputError(f"{','.join(names)} names a column twice")
    return columns


def all_present(table: Table, names: Sequence[str]) -> list[int]:
    """The columns with these names if the table has each exactly once, and otherwise none."""
    found = [_matches(table, name) for name in names]
    return [match[0] for match in found] if all(len(match) == 1 for match in found) else []


def companions(table: Table, inputs: Sequence[int], name: str) -> list[int]:
    """`direction2` goes with `theta2`, wherever that stands among the inputs. All, or none."""
    joints = [table.columns[i].joint for i in inputs]
    numbers = [joint[1] if joint else k for k, joint in enumerate(joints, start=1)]
    return all_present(table, [f"{name}{number}" for number in numbers])


def _matches(table: Table, name: str) -> list[int]:
    wanted = Column.parse(name)
    exact = [i for i, column in enumerate(table.columns) if column.heading == wanted.heading]
    alike = [i for i, column in enumerate(table.columns) if wanted.key == column.key != ""]
    return exact or [i for i in alike if table.columns[i].unit == wanted.unit] or alike


def _one_named(table: Table, name: str) -> int:
    matches = _matches(table, name)
    if not matches and re.fullmatch("[0-9]{1,4}", name) and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    return _only(table, matches, name, "")


def _only(table: Table, matches: list[int], name: str, flag: str) -> int:
    if not matches:
        raise _missing(table, name, flag)
    if len(matches) > 1:
        which = " and ".join(f"{i + 1} ({table.columns[i].heading})" for i in matches[:5])
        raise InputError(
            f"columns {which} could each be {name}; choose by number with --inputs and --outputs"
        )
    return matches[0]


def _missing(table: Table, name: str, flag: str) -> InputError:
    headings = [column.heading or "(no name)" for column in table.columns]
    listed = ", ".join(headings if len(headings) <= 40 else [*headings[:39], "…", headings[-1]])
    if not table.has_header:
        listed = f"numbered 1 to {len(headings)}, with no header"
    advice = f". Name the ones to use with {flag}" if flag else ""
    return InputError(f"the column {name} is missing; its columns are {listed}{advice}")


def _measured(table: Table) -> list[int]:
    """The numeric columns, apart from times and counters unless those are all that there is."""
    if len(table.columns) == 2 and table.has_header:
        return [0, 1]  # reading them will say what is wrong with either
    measured = [i for i in table.numeric if not table.columns[i].is_bookkeeping]
    return measured if len(measured) > 1 or len(table.numeric) > 2 else table.numeric


def log_shape(table: Table) -> tuple[int, int] | None:
    """Joints and dims, if this is a live run's table. It may have a single joint, or only x."""
    headings = [column.heading for column in table.columns]
    shapes = [((len(headings) - 1 - dims) // 3, dims) for dims in (1, 2, 3)]
    return next((shape for shape in shapes if shape[0] and headings == log_headings(*shape)), None)
