"""Tiles, the recorder, projections and the scene's form on the wire."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import ArmModel
from arm_learning.control.events import Sample, Score
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm
from arm_learning.views import palette, tiles
from arm_learning.views.projection import Projection
from arm_learning.views.recorder import Recorder
from arm_learning.views.scene import decode, encode
from view_runs import along_a_line, as_metres, as_pixels, make_run, on_a_slope, record


@given(st.integers(0, 999), st.integers(1, 3), st.integers(-9, 9), st.sampled_from([0, -1e4]))
def test_each_tile_holds_the_median_of_its_places_in_any_unit(seed, dims, power, offset):
    draw = np.random.default_rng(seed)
    places = (draw.random((200, dims)) + offset) * 10.0**power
    errors = np.where(draw.random(200) < 0.2, np.nan, draw.random(200))
    found = tiles.median_tiles(places, errors, tiles.tile_size(places))
    assert 20 < tiles.extent(places) / found.size < 30
    cells = np.floor(places / found.size)
    assert len(found.cells) == len(np.unique(cells, axis=0))
    for cell, error in zip(found.cells, found.errors, strict=True):
        inside = np.sort(errors[(cells == cell).all(axis=1) & ~np.isnan(errors)])
        assert error == inside[(len(inside) - 1) // 2] if len(inside) else math.isnan(error)


def test_a_region_has_its_pinholes_filled_but_does_not_grow():
    square = np.array([(x, y) for x in range(5) for y in range(5)])
    pierced = square[(square != 2).any(axis=1)]
    assert sorted(tiles.region(pierced + 0.5, 1.0).tolist()) == square.tolist()


def test_colours_darken_as_errors_grow():
    lightness = palette.error_colours(np.geomspace(1, 30, 20), 1, 30) @ [0.21, 0.72, 0.07]
    assert (np.diff(lightness) < 0).all()


def test_the_map_shows_where_the_model_is_wrong():
    run = make_run()
    bent = [s._replace(hand=[s.hand[0], s.hand[1] + 6 * (s.hand[0] > 400)]) for s in run.samples]
    covered = record(run._replace(samples=bent))[1].covered
    assert np.median(covered.errors[covered.centres[:, 0] > 420]) == pytest.approx(6, abs=0.5)
    assert np.median(covered.errors[covered.centres[:, 0] < 380]) < 1


def test_false_detections_are_kept_off_the_map():
    run = make_run()
    wild = run.samples[0]._replace(hand=[5000.0, -3000.0])
    _, clean = record(run)
    _, scene = record(run._replace(samples=[*run.samples, wild]))
    assert scene.strays.tolist() == [wild.hand]
    assert np.array_equal(scene.covered.cells, clean.covered.cells)


def test_a_long_rest_does_not_wear_away_the_coverage():
    run = make_run()
    before = record(run)[1].covered
    after = record(run._replace(samples=run.samples + run.samples[-1:] * 20_000))[1].covered
    assert after.size == before.size
    assert len(after.cells) == len(before.cells)


def test_the_reachable_region_holds_the_true_workspace_once_ready():
    run, arm = make_run(strokes=40), TrueArm(3)
    _, scene = record(run)
    hands = arm.hand(samples.random_poses(arm, 500, np.random.default_rng(0)))
    reachable = set(map(tuple, scene.reachable))
    assert (
        np.mean([tuple(c) in reachable for c in tiles.cells_of(hands, scene.covered.size)]) > 0.97
    )
    unready = Recorder("trig")
    unready.add(run.samples[0])
    unready.check(run.model, ready=False)
    assert not len(unready.scene(2, math.nan).reachable)


@pytest.mark.parametrize("seen", [0, 30])
def test_a_resumed_learner_shows_its_whole_workspace(seen):
    run = make_run()
    recorder = Recorder("trig")
    for sample in run.samples[-1:] * seen:
        recorder.add(sample)
    assert not len(recorder.scene(2, 0.5).places)
    recorder.check(run.model, ready=True)
    scene = recorder.scene(2, 0.5)
    assert tiles.extent(scene.places) > 300
    assert len(scene.reachable) < 1000


def test_small_shares_of_work_add_up_to_the_whole(monkeypatch):
    run, recorder, sizes = make_run(), Recorder("trig"), []
    whole, forward = record(run)[1], run.model.forward
    monkeypatch.setattr(
        run.model, "forward", lambda poses, **kw: sizes.append(len(poses)) or forward(poses, **kw)
    )
    for sample in run.samples:
        recorder.add(sample)
    for _ in range(32):
        recorder.check(run.model, ready=True, poses=64)
    scene = recorder.scene(2, math.nan)
    assert max(sizes) <= 128
    assert np.allclose(scene.covered.errors, whole.covered.errors)
    assert np.array_equal(scene.reachable, whole.reachable)


def test_a_preview_gives_way_to_the_first_real_sample():
    run, recorder = make_run(), Recorder("trig")
    recorder.preview(run.samples[:100])
    assert len(recorder.scene(2, math.nan).covered.cells) > 20
    recorder.add(run.samples[0])
    recorder.add(run.samples[50])
    recorder.preview(run.samples[:100])
    assert len(recorder.scene(2, math.nan).covered.cells) == 2


def test_curves_stay_short_and_end_at_the_latest_score():
    recorder = Recorder("trig")
    for count in range(1, 50_001):
        recorder.add(Score(0.0, "trig", count, 1 / count, math.nan))
    curve = recorder.scene(2, math.nan).curves["trig"]
    assert len(curve) < 160
    assert curve[[0, -1], 0].tolist() == [1, 50_000]
    recorder.add(Score(0.0, "trig", 3, 1.0, 1.0))
    assert len(recorder.scene(2, math.nan).curves["trig"]) == 1


def test_the_seen_hand_goes_when_the_camera_does():
    recorder, model = Recorder("trig"), ArmModel([(-1, 1)] * 2, method="trig")
    recorder.add(Sample(0.0, [0.0, 0.0], [3.0, 4.0], [0.0, 0.0], [0.0, 0.0]))
    poses = [recorder.pose(model, [0.0, 0.0], None) for _ in range(10)]
    assert poses[0].seen.tolist() == [[3, 4]]
    assert not any(len(part) for part in poses[-1])


@pytest.mark.parametrize("sensor", [as_pixels, on_a_slope, along_a_line])
def test_a_scene_survives_the_wire(sensor):
    pose, scene = record(make_run(sensor))
    np.testing.assert_equal(decode(encode(pose, scene)), (pose, scene))
    assert decode(encode(pose, None))[1] is None


@pytest.mark.parametrize("damage", [{"format": 2}, {"dims": 9}, {"pose": []}, {"scene": {}}])
def test_another_versions_scene_is_refused(damage):
    message = json.loads(encode(*record(make_run(strokes=2))))
    with pytest.raises(ValueError):
        decode(json.dumps(message | damage))


def test_pixels_have_y_down_and_metres_have_y_up():
    pixels = np.array([sample.hand for sample in make_run().samples])
    assert Projection.choose(pixels).y_down
    assert not Projection.choose(as_metres(pixels)).y_down
    assert not Projection.choose(pixels, y_axis="up").y_down
    assert not Projection.choose(pixels, unit="mm").y_down


def test_a_click_on_a_tilted_plane_lands_in_that_plane():
    pose, scene = record(make_run(on_a_slope))
    projection = Projection.choose(scene.places)
    assert projection.labels == ["x", "z"]
    wanted = on_a_slope(np.array([200.0, 300.0]))
    lifted = projection.lift((wanted[0], wanted[2]), scene.places, pose.predicted[0])
    assert lifted == pytest.approx(wanted, abs=0.004)


def test_a_click_into_a_volume_keeps_the_hands_depth():
    volume = np.random.default_rng(0).random((300, 3))
    assert Projection.choose(volume).lift((0.1, 0.2), volume, volume[0]) == [0.1, 0.2, volume[0, 2]]
