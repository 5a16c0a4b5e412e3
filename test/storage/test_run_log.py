import resource
import signal

import numpy as np
import pytest

from arm_learning import InputError
from arm_learning.control.events import Notice, Reach, Sample, Score
from arm_learning.storage import run_log
from arm_learning.storage.log_file import LogFile
from arm_learning.storage.run_log import RunLog, read_run
from command_line import arm_rows, command

SAMPLE = Sample(1700000000.25, [0.5, -1.0], [320.5, 240.0], [1.0, -0.5], [0.25, 0.0])


def log(folder, events, joints=("shoulder", "elbow"), dims=2):
    writer = RunLog(folder, joints, dims)
    for event in events:
        writer.add(event)
    writer.close()
    return writer


def test_events_read_back(tmp_path):
    score, reach = Score(2.0, "auto", 30, 0.5, np.nan), Reach(3.0, [1.0, 2.0], [1.5, 2.0], 0.5, 1)
    log(tmp_path, [SAMPLE, score, Notice(1.0, "hello", False), reach])
    np.testing.assert_equal(
        read_run(tmp_path), ([SAMPLE], [score], [reach], None, ("shoulder", "elbow"))
    )


def test_joint_names_stay_out_of_the_tables(tmp_path):
    log(tmp_path, [SAMPLE], joints=("=cmd()", "+1"))
    assert not any("cmd" in path.read_text() for path in tmp_path.glob("*.csv"))
    assert read_run(tmp_path).joints == ("=cmd()", "+1")


def test_later_runs_keep_the_earlier_ones(tmp_path):
    for count in (1, 2, 3):
        log(tmp_path, [SAMPLE] * count)
    assert len(read_run(tmp_path).samples) == 3
    assert sorted(len(read_run(run).samples) for run in (tmp_path / "earlier").iterdir()) == [1, 2]


@pytest.mark.parametrize(("joints", "dims"), [(2, 2), (1, 2), (2, 1), (3, 3)])
def test_fit_reads_any_run_with_no_flags_about_its_table(tmp_path, joints, dims):
    poses = np.random.default_rng(0).uniform(-9, 9, (60, joints))
    hands = poses @ np.random.default_rng(1).normal(size=(joints, dims))
    events = [Sample(t, poses[t], hands[t], [1] * joints, [0] * joints) for t in range(60)]
    log(tmp_path / "runs" / "one", events, "abc"[:joints], dims)
    result = command("fit", tmp_path, "--method", "linear", "--json").json
    assert (result["samples"], len(result["inputs"]), len(result["outputs"])) == (60, joints, dims)
    assert result["held_out_rms"] < 1e-6


def test_fit_uses_the_logged_directions(tmp_path):
    from arm_learning.storage.sample_tables import read_samples
    from arm_learning.storage.source_options import SourceOptions
    from arm_learning.storage.tables import open_table

    _, rows = arm_rows(20)
    log(tmp_path, [Sample(t, r[:2], r[2:], [0.5, -1], [2, 3]) for t, r in enumerate(rows)])
    with open_table(tmp_path / "samples.csv") as table:
        data = read_samples(table, SourceOptions(), print)
    assert data.directions.tolist() == [[0.5, -1]] * 20
    assert data.velocities.tolist() == [[2, 3]] * 20


def test_a_long_run_stays_within_its_bound_and_keeps_both_ends(tmp_path, monkeypatch):
    monkeypatch.setitem(run_log.MAX_BYTES, run_log.SAMPLES, 100_000)
    log(tmp_path, [SAMPLE._replace(time=float(t)) for t in range(30_000)])
    assert (tmp_path / "samples.csv").stat().st_size <= 100_000
    times = [sample.time for sample in read_run(tmp_path).samples]
    assert times[:400] == list(range(400))
    assert times[-100:] == list(range(29_900, 30_000))
    assert times == sorted(times)


def test_a_write_that_fails_halfway_leaves_no_half_row(tmp_path):
    file = LogFile(tmp_path / "log.csv", ["a", "b"], 10**6)
    file.append(["1,2\n"])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot write"):
            file.append(["3,4\n"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    file.append(["5,6\n"])
    assert (tmp_path / "log.csv").read_text() == "a,b\n1,2\n5,6\n"


def test_lost_rows_are_reported_once(tmp_path):
    writer = RunLog(tmp_path, ("a", "b"), 2)
    (tmp_path / "samples.csv").unlink()
    (tmp_path / "samples.csv").mkdir()
    for _ in range(1000):
        writer.add(SAMPLE)
    writer.close()
    assert "losing rows" in writer.take_error()
    assert writer.take_error() is None


def test_half_a_last_row_is_forgiven_but_other_damage_is_named(tmp_path):
    log(tmp_path, [SAMPLE])
    with open(tmp_path / "samples.csv", "a") as file:
        file.write("17,0.")
    assert read_run(tmp_path).samples == [SAMPLE]
    with open(tmp_path / "samples.csv", "a") as file:
        file.write("\n")
    with pytest.raises(InputError, match="line 3 of .*samples.csv"):
        read_run(tmp_path)
    (tmp_path / "run.json").write_text("[]")
    with pytest.raises(InputError, match="run.json is damaged"):
        read_run(tmp_path)
