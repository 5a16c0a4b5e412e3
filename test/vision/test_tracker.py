"""The tracker is right to a fraction of a pixel, or silent."""

import importlib
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

cv2 = pytest.importorskip("cv2")

from arm_learning import InputError  # noqa: E402
from arm_learning.devices import annotate  # noqa: E402
from arm_learning.devices.camera import Camera  # noqa: E402
from arm_learning.devices.tracker import Sighting, Tracker  # noqa: E402
from arm_learning.devices.tracker_settings import DICTIONARIES, TrackerSettings  # noqa: E402
from arm_learning.sim.marker_scene import MarkerScene, draw_disc, draw_tag  # noqa: E402

PAINTS = {
    "red": (200, 25, 45),
    "orange": (245, 130, 20),
    "yellow": (235, 220, 40),
    "green": (40, 170, 70),
    "cyan": (30, 200, 210),
    "blue": (30, 70, 200),
    "purple": (130, 40, 190),
    "magenta": (220, 30, 210),
    "pink": (255, 120, 185),
    "#d2231e": (150, 25, 21),  # the same paint in shade
}
XS, YS = st.floats(60, 260), st.floats(60, 180)


class Bench:
    """A tracker in front of a small scene."""

    def __init__(self, marker="colour", seed=0, **options):
        if marker != "colour":
            pytest.importorskip("cv2.aruco")
        options = {"colour": "red"} | options
        self.tracker = Tracker(TrackerSettings(marker=marker, **options))
        self.scene = MarkerScene(seed, 320, 240)
        self._draw = draw_disc if marker == "colour" else draw_tag

    def frame(self, *places, cover=None, **looks):
        frame = self.scene.table()
        for x, y in places:
            self._draw(frame, x, y, **looks)
        if cover:
            frame[:, cover[0] : cover[1]] = 90
        return self.scene.photograph(frame)

    def see(self, *places, **options):
        return self.tracker.update(self.frame(*places, **options))


def miss(sighting, x, y):
    assert sighting.position, sighting.reason
    return math.dist(sighting.position, (x, y))


@given(st.sampled_from(sorted(PAINTS)), XS, YS, st.floats(4, 35), st.integers(0, 99))
def test_a_coloured_marker_is_placed_to_a_fraction_of_a_pixel(colour, x, y, radius, seed):
    bench = Bench(seed=seed, colour=colour)
    for _ in range(2):  # first sight, then following
        assert miss(bench.see((x, y), radius=radius, rgb=PAINTS[colour]), x, y) < 0.25


@given(XS, YS, st.floats(28, 70), st.floats(0, 6.3), st.floats(0, 0.6))
def test_a_tag_is_placed_to_a_fraction_of_a_pixel(x, y, side, turn, tilt):
    bench = Bench("aruco")
    for _ in range(2):
        assert miss(bench.see((x, y), side=side, turn=turn, tilt=tilt), x, y) < 0.25


@pytest.mark.parametrize(
    "marker, dictionary", [(kind, name) for kind in DICTIONARIES for name in DICTIONARIES[kind]]
)
def test_every_dictionary_tells_ids_apart(marker, dictionary):
    bench = Bench(marker, dictionary=dictionary, marker_id=7)
    looks = {"dictionary": dictionary, "side": 50, "turn": 0.3}
    assert bench.see((200, 100), marker_id=8, **looks).position is None
    grey = cv2.cvtColor(bench.frame((100.3, 120.6), marker_id=7, **looks), cv2.COLOR_RGB2GRAY)
    assert miss(bench.tracker.update(grey), 100.3, 120.6) < 0.2


@pytest.mark.parametrize("colour, level", [("white", 255), ("black", 10)])
def test_white_and_black_markers_need_no_colour_camera(colour, level):
    frame = draw_disc(np.full((240, 320, 3), 130, np.uint8), 99.4, 50.2, rgb=[level] * 3)
    assert miss(Bench(colour=colour).tracker.update(frame[..., 0].copy()), 99.4, 50.2) < 0.1
    with pytest.raises(InputError, match="images are grey"):
        Bench().tracker.update(frame[..., 0].copy())


def test_shading_a_highlight_and_specks_do_not_pull():
    bench = Bench()
    frame = draw_disc(bench.scene.table(), 150.3, 99.8, 14)
    draw_disc(frame, 155, 96, 3, (255, 255, 255))
    draw_disc(frame, 40, 40, 2.5)
    cv2.line(frame, (10, 200), (300, 230), PAINTS["red"], 3)  # a red wire
    frame = frame * np.interp(np.arange(320), [130, 170], [0.7, 1])[:, None]
    for _ in range(2):
        assert miss(bench.tracker.update(bench.scene.photograph(frame)), 150.3, 99.8) < 0.2


@pytest.mark.parametrize("marker", ["colour", "aruco"])
class TestSilence:
    def test_hidden_then_found_elsewhere(self, marker):
        bench = Bench(marker)
        assert miss(bench.see((70, 70)), 70, 70) < 0.2
        assert "in view" in bench.see().reason
        for x, y in [(250, 170), (60, 60)]:
            assert miss(bench.see((x, y)), x, y) < 0.2

    def test_twins_from_the_start(self, marker):
        bench = Bench(marker)
        sighting = bench.see((70, 70), (230, 150))
        assert sighting.position is None and "more than one" in sighting.reason
        assert miss(bench.see((70, 70)), 70, 70) < 0.2

    def test_a_look_alike_is_not_taken_for_the_hidden_marker(self, marker):
        bench = Bench(marker)
        bench.see((70, 70))
        sightings = [bench.see((70 + step, 70), (230, 150)) for step in range(10)]
        assert all(s.position is None or s.position[0] < 80 for s in sightings)
        assert sightings[-2].position is sightings[-1].position is None
        for step in range(3):
            assert "only a look-alike" in bench.see((230 - 5 * step, 150)).reason
        assert miss(bench.see((90, 80)), 90, 80) < 0.2

    def test_a_click_settles_which_twin_to_follow(self, marker):
        bench = Bench(marker)
        bench.tracker.pick(bench.frame((70, 70), (230, 150)), 72, 69)
        for x in range(70, 150, 10):
            assert miss(bench.see((x, 70), (230, 150)), x, 70) < 0.2
        assert bench.see((230, 150)).position is None

    @pytest.mark.parametrize("step", [1, 9])
    @pytest.mark.parametrize("cover", [(130, 200), None], ids=["a cover", "the image's edge"])
    def test_sliding_out_of_sight_gives_no_wrong_position(self, marker, step, cover):
        bench = Bench(marker)
        xs = np.arange(95, 145, step) + (0 if cover else 190)
        sightings = [bench.see((x, 120), cover=cover) for x in xs]
        assert sightings[0].position and not sightings[-1].position
        worst = max(miss(s, x, 120) for s, x in zip(sightings, xs, strict=True) if s.position)
        # A tag still reads with part of its border covered, which moves that edge.
        assert worst < (1.2 if marker == "colour" else 2.0)


def test_a_marker_may_blur_shrink_and_be_foreshortened():
    bench = Bench()
    for step, x in enumerate(range(40, 280, 8)):
        frame = bench.scene.table()
        cv2.ellipse(frame, (x, 120), (14 - step // 8, 14 - step // 5), 0, 0, 360, PAINTS["red"], -1)
        frame = cv2.blur(frame, (9 if step % 7 == 3 else 1, 1))
        assert miss(bench.tracker.update(bench.scene.photograph(frame)), x, 120) < 0.5


def test_something_far_larger_is_not_the_marker():
    bench = Bench()
    bench.see((50, 50))
    bench.see((70, 70))
    assert bench.see((200, 120), radius=40).position is None
    assert miss(bench.tracker.update(draw_disc(bench.frame((70, 70)), 200, 120, 40)), 70, 70) < 0.2


def test_something_much_paler_is_not_the_marker():
    bench = Bench()
    bench.see((70, 70))
    assert bench.see((200, 120), rgb=(190, 100, 95)).position is None
    assert miss(bench.see((80, 70), rgb=(105, 17, 15)), 80, 70) < 0.2  # but shade is fine


def test_a_speck_seen_before_the_marker_is_not_followed_for_good():
    bench = Bench()
    bench.see((70, 70), radius=4)
    both = draw_disc(bench.frame((70, 70), radius=4), 200, 120, 12)
    sightings = [bench.tracker.update(both) for _ in range(20)]
    assert all("more than one" in sighting.reason for sighting in sightings[8:])


@pytest.mark.parametrize("radius", [4, 11, 40])
def test_a_click_picks_the_colour(radius):
    bench = Bench(colour="")
    frame = draw_disc(bench.frame((200, 120), radius=radius, rgb=PAINTS["green"]), 60, 60)
    assert "click the marker" in bench.tracker.update(frame).reason
    for x, y, cause in [(5, 230, "too grey"), (400, 9, "outside"), (math.nan, 9, "outside")]:
        with pytest.raises(InputError, match=cause):
            bench.tracker.pick(frame, x, y)
        assert bench.tracker.picking
    assert bench.tracker.pick(frame, 201, 120).startswith("#")
    assert miss(bench.tracker.update(frame), 200, 120) < 0.2


@settings(max_examples=60)
@given(
    st.sampled_from(["colour", "aruco"]), st.integers(1, 70), st.integers(1, 70), st.integers(1, 9)
)
def test_any_frame_gives_a_sighting_and_a_picture(marker, width, height, grain):
    tracker = Bench(marker).tracker
    noise = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    frame = noise.repeat(grain, axis=0).repeat(grain, axis=1)
    for picture in (frame, frame[::-1].copy(), 0 * frame):
        sighting = tracker.update(picture)
        assert bool(sighting.position) != bool(sighting.reason)
        assert annotate.annotate(picture, sighting, (math.nan, 1), (1e30, 2)).shape == frame.shape


def test_the_picture_shows_all_three_marks():
    frame = np.zeros((240, 320), np.uint8)
    picture = annotate.annotate(frame, Sighting((50, 60)), (150, 100), (250, 140))
    assert tuple(picture[60, 57]) != annotate.SEEN and tuple(picture[60, 61]) == annotate.SEEN
    assert tuple(picture[100, 150]) == annotate.PREDICTED
    assert tuple(picture[140, 250]) == annotate.TARGET
    assert not frame.any()


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"colour": "crimson"}, "must be '#rrggbb' or one of: red"),
        ({"colour": "#808080"}, "too grey"),
        ({"marker_id": 3}, "need marker: aruco"),
        ({"marker": "aruco", "dictionary": "36h11"}, "one of: 4X4_50"),
        ({"marker": "aruco", "marker_id": 50}, "ids 0 to 49"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        Bench(**options)


def test_other_tools_names_for_dictionaries():
    assert TrackerSettings(marker="aruco", dictionary="DICT_6x6_250").dictionary == "6X6_250"
    assert TrackerSettings(marker="apriltag", dictionary="tag25h9").dictionary == "25h9"


def test_bad_sources_are_named(tmp_path):
    (tmp_path / "notes.avi").write_text("not a video")
    with pytest.raises(InputError, match="not a video"):
        Camera(str(tmp_path / "notes.avi"))
    with pytest.raises(InputError, match="not a camera"):
        Camera("/dev/null")
    with pytest.raises(InputError, match="does not exist"):
        Camera(str(tmp_path / "video9"))


def test_real_photos(shared_data, monkeypatch):
    pytest.importorskip("cv2.aruco")
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    table = importlib.import_module("benchmarks.tracker").photo_table(shared_data / "marker_photos")
    (_, _, arucos, _), (_, _, apriltags, _) = table.rows
    assert arucos == 6 and apriltags >= 36
