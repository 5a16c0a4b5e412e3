"""An arm that learns its own kinematics by watching its hand."""

from typing import TYPE_CHECKING, Any

from arm_learning.errors import InputError

if TYPE_CHECKING:
    from arm_learning.arm_model import ArmModel

__all__ = ["ArmModel", "InputError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `arm-learning --help` does not wait for NumPy.
    if name == "ArmModel":
        from arm_learning.arm_model import ArmModel

        return ArmModel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
