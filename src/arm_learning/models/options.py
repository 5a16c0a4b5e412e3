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
        help="search the forward model, learn the inverse directly, or average the branches",
        choices=("search", "direct", "average"),
    )
    prismatic: tuple[int, ...] = setting((), help="joints that slide, counted from 1", low=1)
    degree: int = setting(
        0,
        help="highest power for polynomial, or harmonic for trig; 0 chooses from the data",
        low=0,
        high=30,
    )
    grid: int = setting(0, help="knots on each axis of table; 0 chooses", low=0, high=400)
    update: str = setting(
        "least_squares",
        help="update rule of physical, linear, polynomial, trig and table",
        choices=("least_squares", "batch_gradient", "sample_gradient"),
    )
    step_size: float = setting(
        0.0, help="step size of gradient descent and of network; 0 chooses it", low=0
    )
    reject_outliers: bool = setting(
        True, help="let linear, polynomial, trig, table, network and local ignore wild detections"
    )
    coupled: tuple[str, ...] = setting(
        (),
        help='joints that follow others: "after 3: -q2 - q3" adds a passive one, '
        'and "joint 3: q3 - q2" says how far one really turns',
    )
    known_length: float = setting(
        0.0,
        help="true length of one link, which puts a planar arm on a millimetre scale; 0 for none",
        unit="mm",
        low=0,
    )
    known_link: int = setting(
        1,
        help="the link that known_length measures, counted from the shoulder; 0 for their sum",
        low=0,
    )
