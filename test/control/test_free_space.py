import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arm_learning.control.free_space import FreeSpace

LIMITS = [(-1.5, 1.5), (-2.0, 2.0)]


@given(st.integers(0, 10_000))
def test_no_route_touches_a_box(seed):
    draw = np.random.default_rng(seed)
    corners = draw.uniform(-1.5, 0.8, (3, 2))
    space = FreeSpace(LIMITS, np.stack([corners, corners + 0.7], axis=2).ravel())
    start, end = space.draw(50, draw)[:2]
    for waypoint in space.route(start, end) or []:
        assert not any(space.box_around(pose) for pose in np.linspace(start, waypoint, 100))
        start = waypoint


def test_a_route_goes_around_a_box_but_not_through_a_wall():
    start, end = [-1.0, 0.0], [1.0, 0.0]
    assert len(FreeSpace(LIMITS, [-0.2, 0.2, -1, 1]).route(start, end)) > 1
    assert FreeSpace(LIMITS, [-0.2, 0.2, -3, 3]).route(start, end) is None
