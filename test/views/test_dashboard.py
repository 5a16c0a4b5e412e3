"""The live view's behaviour, with scripted news."""

import subprocess
import sys

import numpy as np
import pytest

from arm_learning.views.link import News, Status
from view_runs import as_metres, as_pixels, make_run, record
from view_screen import Screen

READY = Status("/left", "ready", "it costs $5 and $\\6")


class ScriptedLink:
    def __init__(self):
        self.news, self.sent, self.now = News(READY), [], 0.0
        self.request = self.reach = self.sent.append

    def poll(self):
        news, self.news = self.news, News(self.news.status)
        return news


@pytest.fixture
def link():
    return ScriptedLink()


@pytest.fixture
def screen(link):
    screen = Screen(link, clock=lambda: link.now)
    screen.read()
    return screen


@pytest.mark.parametrize("sensor", [as_pixels, as_metres])
def test_a_left_click_sends_the_place_under_it(link, screen, sensor):
    link.news = News(READY, *record(make_run(sensor)))
    screen.read()
    place = sensor(np.array([250.0, 350.0]))
    screen.click_at(place, button=3)
    screen.click_at(place)
    assert link.sent == [pytest.approx(place, rel=0.01)]


def test_a_click_means_nothing_until_this_arms_workspace_is_shown(link, screen):
    screen.click_at((0.5, 0.5))
    assert "no map yet" in screen.read()
    link.news = News(READY, *record(make_run()))
    screen.read()
    link.news = News(READY._replace(namespace="/right"))
    screen.read()
    screen.click_at((250, 350))
    assert link.sent == []


def test_buttons_and_keys(link, screen):
    for label in ("Enable", "Explore", "Stop"):
        screen.press(label)
    for key in (" ", "escape", "x"):
        screen.type(key)
    assert link.sent == ["enable", "explore", "stop", "stop", "stop"]
    link.news = News(READY, reply="Stop: braking")
    assert "Stop: braking" in screen.read()


@pytest.mark.parametrize(("pause", "sent"), [(0.1, []), (1.0, ["reset"]), (9.0, [])])
def test_reset_takes_a_deliberate_second_click(link, screen, pause, sent):
    screen.press("Reset")
    screen.read()
    link.now += pause
    screen.press("Sure?")
    assert link.sent == sent


def test_the_arm_moves_without_a_full_drawing_and_leaves_no_trail(link, screen):
    pose, scene = record(make_run())
    link.news = News(READY, pose, scene)
    screen.read()
    before, drawings = screen.pixels(), len(screen.drawings)
    link.now += 100
    link.news = News(
        Status("/left", "holding", "why " * 99), pose._replace(seen=pose.seen - 40), scene
    )
    screen.read()
    assert (screen.pixels() != before).any()
    link.news = News(READY, pose, scene)
    screen.read()
    assert np.array_equal(screen.pixels(), before)
    assert len(screen.drawings) == drawings


def test_a_repainted_scene_looks_just_like_one_drawn_afresh(link, screen):
    pose, scene = record(make_run(methods=("trig", "linear", "table")))
    covered = scene.covered._replace(errors=scene.covered.errors[::-1])
    curves = {method: curve * [1, 1.01, 1] for method, curve in scene.curves.items()}
    pictures = []
    for shown in (scene._replace(covered=covered, curves=curves), scene):
        link.now += 100
        link.news = News(READY, pose, shown)
        screen.read()
        pictures.append(screen.pixels())
    assert len(screen.drawings) == 1
    screen.canvas.draw()
    assert [np.array_equal(screen.pixels(), picture) for picture in pictures] == [False, True]


@pytest.mark.parametrize(("display", "advice"), [("", "no display"), ("none", "does not answer")])
def test_no_display_gets_a_message(ros, monkeypatch, display, advice):
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    command = [sys.executable, "-m", "arm_learning", "view"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert advice in result.stderr and "Traceback" not in result.stderr
