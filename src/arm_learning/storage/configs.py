"""Reads ROS parameter files, for running their nodes without ROS's launch tool."""

import contextlib
import difflib
import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import yaml

from arm_learning.errors import InputError

MAX_CONFIG_BYTES = 64 * 1024
_EVERY_NODE = "/**"
_UNREADABLE = (yaml.YAMLError, ValueError, OverflowError, RecursionError)


class _Loader(yaml.BaseLoader):
    """Scalars as ROS types them (1e-3 is a number, unlike in PyYAML); no repeats or aliases."""

    def construct_scalar(self, node: Any) -> Any:
        if node.style:
            return node.value
        if node.value.lower() in ("true", "false", "yes", "no", "on", "off"):
            return node.value.lower() in ("true", "yes", "on")
        for kind in (int, float):
            try:
                return kind(node.value)
            except ValueError:
                continue
        return node.value

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise InputError("ROS parameter files cannot hold aliases (*name)")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(f"line {key.start_mark.line + 1} repeats {key.value}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_config(path: str | os.PathLike[str], nodes: Collection[str]) -> dict[str, dict[str, Any]]:
    """The parameters of each node that has a section, with the `/**` section's merged in."""
    with open(path, "rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is larger than a config may be ({MAX_CONFIG_BYTES // 1024} KiB)")
    try:
        document = yaml.load(content, _Loader)
        sections = {str(name): _parameters(name, body) for name, body in _mapping(document).items()}
    except _UNREADABLE as error:
        raise InputError(f"{path} is not a ROS parameter file: {error}") from error
    shared = sections.pop(_EVERY_NODE, {})
    found: dict[str, dict[str, Any]] = {}
    for section, parameters in sections.items():
        name = section.removeprefix(_EVERY_NODE).removeprefix("/")
        if name not in nodes:
            close = difflib.get_close_matches(name, nodes, n=1) or nodes
            expected = " or ".join(f"/**/{node}" for node in close)
            raise InputError(f"{path} has a section {section!r}; expected {expected}")
        found[name] = {**shared, **found.get(name, {}), **parameters}
    return found or {"learner": shared}


def given_parameter(arguments: Sequence[str], name: str, default: Any) -> Any:
    """The last value that a ROS command line or its parameter files give `name`, for any node."""
    values = [default]
    for flag, argument in zip(arguments, arguments[1:], strict=False):
        with contextlib.suppress(OSError, *_UNREADABLE):  # ROS reads them next, and names the fault
            key, _, text = argument.partition(":=")
            if flag in ("-p", "--param") and key.rpartition(":")[2] == name:
                values.append(yaml.load(text, _Loader))
            elif flag == "--params-file":
                with open(argument, "rb") as file:
                    values += _values_of(name, yaml.load(file, _Loader))
    return values[-1]


def _values_of(name: str, tree: Any) -> Iterator[Any]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        yield from [value] if key == name else _values_of(name, value)


def _mapping(value: Any) -> dict[Any, Any]:
    if not isinstance(value, dict) or not value:
        raise InputError("it needs sections such as `/**/learner:`, each with `ros__parameters:`")
    return value


def _parameters(section: Any, body: Any) -> dict[str, Any]:
    if not isinstance(body, dict) or list(body) != ["ros__parameters"]:
        raise InputError(f"section {section} must hold `ros__parameters:` and nothing else")
    parameters = body["ros__parameters"] or {}
    if not isinstance(parameters, dict):
        raise InputError(f"ros__parameters of {section} must hold `name: value` lines")
    for name, value in parameters.items():
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in items):
            raise InputError(f"{name} must be one value or a flat list")
        if len({type(item) for item in items}) > 1:
            raise InputError(f"{name} mixes types, which ROS refuses: write 0.0, not 0")
    return {str(name): value for name, value in parameters.items()}
