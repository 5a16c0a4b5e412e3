"""Fixtures for every test. Nothing that a test starts can leave this machine."""

import itertools
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from arm_learning.cli import use_one_blas_thread

use_one_blas_thread()
os.environ.update(
    ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_LOCALHOST_ONLY="1", GZ_IP="127.0.0.1"
)
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

_domains = itertools.count(os.getpid())


@pytest.fixture
def shared_data():
    """The folder of public measurements, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("ARM_LEARNING_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}; set ARM_LEARNING_DATA")
    return folder


@pytest.fixture
def ros(tmp_path, monkeypatch):
    """A ROS domain of the test's own, with a probe node in it: see `live.Graph`."""
    pytest.importorskip("rclpy")
    from live import Graph

    domain = 1 + next(_domains) % 100
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    monkeypatch.setenv("GZ_PARTITION", f"test-{os.getpid()}-{domain}")
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros_home"))
    graph = Graph(tmp_path)
    yield graph
    graph.close()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "ros" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.ros)
