"""The choice of method and its options."""

from dataclasses import dataclass

from arm_learning.settings import Settings, setting

METHODS = ("auto", "physical", "trig", "linear", "polynomial", "table", "network", "local")


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Settings):
    method: str = setting("auto", help="how forward kinematics is learned", choices=METHODS)
    dims: int = setting(2, help="coordinates in a hand position", low=1, high=3)
    inverse_by: str = setting(
        "search",
        help="search through the forward model, learn the inverse directly, or average the branches",
        choices=("search", "direct", "average"),
    )
    prismatic: tuple[int, ...] = setting((), help="joints that slide, counted from 1", low=1)
