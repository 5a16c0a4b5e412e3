"""Settings, each defined once as a dataclass field. Parameters, flags and docs come from these."""

import argparse
import dataclasses
import difflib
import numbers
import typing
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from arm_learning.errors import InputError

_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}

S = TypeVar("S", bound="Settings")


@dataclasses.dataclass(frozen=True)
class Spec:
    """What one setting is. A list setting has `is_list`, and `kind` is that of its items."""

    name: str
    kind: type
    is_list: bool
    default: Any
    help: str
    unit: str
    low: float | None
    high: float | None
    choices: tuple[Any, ...]

    @property
    def required(self) -> bool:
        return self.default is dataclasses.MISSING

    def checked(self, value: Any) -> Any:
        """Return `value` in this setting's type, or raise `InputError`."""
        if not self.is_list:
            return self._checked_item(value)
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise InputError(f"{self.name} must be a list, such as [{value!r}], not {value!r}")
        return tuple(self._checked_item(item) for item in value)

    def _checked_item(self, value: Any) -> Any:
        accepted: Any = {int: numbers.Integral, float: numbers.Real}.get(self.kind, self.kind)
        if not isinstance(value, accepted) or isinstance(value, bool) != (self.kind is bool):
            raise InputError(f"{self.name} must be {_KIND_NAMES[self.kind]}, not {value!r}")
        if self.kind in (int, float) and not abs(value) < 2**63:
            raise InputError(f"{self.name} must be finite and under 9e18, not {value!s:.20}")
        value = self.kind(value)
        unit = f" {self.unit}".rstrip()
        if self.low is not None and value < self.low:
            raise InputError(f"{self.name} is {value}, but must be at least {self.low:g}{unit}")
        if self.high is not None and value > self.high:
            raise InputError(f"{self.name} is {value}, but must be at most {self.high:g}{unit}")
        if self.choices and value not in self.choices:
            choices = ", ".join(map(str, self.choices))
            raise InputError(f"{self.name} is {value!r}, but must be one of: {choices}")
        return value


def setting(
    default: Any = dataclasses.MISSING,
    *,
    help: str,
    unit: str = "",
    low: float | None = None,
    high: float | None = None,
    choices: Iterable[Any] = (),
) -> Any:
    """Declare a field of type bool, int, float, str or a tuple of one. No default: required."""
    about = {"help": help, "unit": unit, "low": low, "high": high, "choices": tuple(choices)}
    return dataclasses.field(default=default, metadata=about)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every group of settings. An instance that exists has been checked."""

    def __post_init__(self) -> None:
        for spec in self.specs():
            object.__setattr__(self, spec.name, spec.checked(getattr(self, spec.name)))

    @classmethod
    def specs(cls) -> list[Spec]:
        specs = []
        for field in dataclasses.fields(cls):
            items = typing.get_args(field.type)
            kind: Any = items[0] if items else field.type
            specs.append(Spec(field.name, kind, bool(items), field.default, **field.metadata))
        return specs

    @classmethod
    def from_mapping(cls: type[S], values: Mapping[str, Any]) -> S:
        """Build from names and values, refusing unknown names and missing required ones."""
        specs = {spec.name: spec for spec in cls.specs()}
        for name in values:
            if name not in specs:
                close = difflib.get_close_matches(str(name), specs, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(specs)}"
                raise InputError(f"unknown setting {name!r}; {hint}")
        missing = [spec for spec in specs.values() if spec.required and spec.name not in values]
        if missing:
            needs = "; ".join(f"{spec.name} ({spec.help})" for spec in missing)
            raise InputError(f"missing setting with no default: {needs}")
        return cls(**values)

    @classmethod
    def picked_from(cls: type[S], source: object) -> S:
        """Build from the same-named attributes of parsed flags or of a wider group of settings."""
        names = [spec.name for spec in cls.specs() if hasattr(source, spec.name)]
        return cls.from_mapping({name: getattr(source, name) for name in names})

    @classmethod
    def add_flags(cls, parser: argparse.ArgumentParser, only: Iterable[str] | None = None) -> None:
        """Add a `--flag` for each setting, or for those in `only`. Lists are comma-separated."""
        wanted = None if only is None else set(only)
        for spec in cls.specs():
            if wanted is not None and spec.name not in wanted:
                continue
            how: dict[str, Any] = {"required": True} if spec.required else {"default": spec.default}
            notes = [spec.unit] if spec.unit else []
            if spec.kind is bool:
                how["action"] = argparse.BooleanOptionalAction
            elif spec.is_list:
                how["type"] = lambda text, kind=spec.kind: [kind(x) for x in text.split(",")]
                how["metavar"] = "A,B"
            else:
                how.update(type=spec.kind, choices=spec.choices or None)
                if not spec.required and spec.default:
                    notes.append(f"default {spec.default}")
            text = f"{spec.help} ({', '.join(notes)})" if notes else spec.help
            flag = "--" + spec.name.replace("_", "-")
            parser.add_argument(flag, help=text.replace("%", "%%"), **how)
