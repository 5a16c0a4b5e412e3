import pytest

from servo_bench import Bench, emulate


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Makes a `Bench` for a kind of servos."""
    benches = []

    def make(kind, **bus_options):
        benches.append(Bench(kind, tmp_path, monkeypatch, **bus_options))
        return benches[-1]

    yield make
    for each in benches:
        each.close()


@pytest.fixture
def live_bus(tmp_path):
    """Makes an emulated bus that runs in real time."""
    buses = []

    def make(kind, **options):
        buses.append(emulate(kind, tmp_path / "port", **options))
        return buses[-1]

    yield make
    for each in buses:
        each.unplug()
