"""The result of `fit`, as lines for people."""

from collections.abc import Iterator
from typing import Any

from arm_learning.offline.console import amount

_LONGEST_LIST = 280  # characters


def summary(result: dict[str, Any]) -> Iterator[str]:
    inputs, outputs = (", ".join(result[side]) for side in ("inputs", "outputs"))
    yield f"{result['method']}: {outputs} from {inputs}, fitted on {result['samples']:,} samples"
    if result["held_out_samples"]:
        rms, median = (
            amount(result[f"held_out_{key}"], result["unit"]) for key in ("rms", "median")
        )
        count = result["held_out_samples"]
        yield f"held-out error: {rms} RMS, {median} median, on {count:,} samples"
    if scale := result.get("millimetres"):
        error = amount(scale["held_out_rms"], "mm")
        yield f"on the table: {error} RMS; links of {_text(scale['links'].tolist(), 4)} mm"
    yield from _described(result["parameters"])
    yield f"saved to {result['model']}" if result["model"] else "not saved: add --out MODEL"


def _described(parameters: dict[str, Any], indent: str = "  ") -> Iterator[str]:
    for name, value in parameters.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{name}:"
            yield from _described(value, indent + "  ")
            continue
        text = _text(value, 15 if name == "coefficients" else 6)
        if isinstance(value, list) and len(text) > _LONGEST_LIST:
            text = f"{_count(value)} values (see --json)"
        yield f"{indent}{name}: {text}"


def _count(value: Any) -> int:
    return sum(map(_count, value)) if isinstance(value, list) else 1


def _text(value: Any, digits: int) -> str:
    if isinstance(value, list):
        items = (_text(item, digits) for item in value)
        nested = any(isinstance(item, list | dict) for item in value)
        return ", ".join(f"[{item}]" if nested else item for item in items) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{name} {_text(item, digits)}" for name, item in value.items()) or "none"
    if value is None:
        return "unknown"
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)
