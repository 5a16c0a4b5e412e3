"""Redraws the manual's pictures from the product itself: `python scripts/pictures.py [NAME...]`."""

import argparse
import contextlib
import itertools
import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from sensor_msgs.msg import Image as ImageMessage

from arm_learning import InputError, cli
from arm_learning.ros import stay_on_this_machine
from arm_learning.ros.assembly import NODES, make_node
from arm_learning.ros.demonstration import Demonstration, sim_stage
from arm_learning.ros.gazebo_stage import gazebo_stage
from arm_learning.ros.spin import spinning
from arm_learning.ros.view_link import ViewLink
from arm_learning.sim.rig import Rig
from arm_learning.sim.settings import SimSettings
from arm_learning.storage.configs import read_config
from arm_learning.storage.share import config_path
from arm_learning.views import dashboard, style
from arm_learning.views.link import News, Status
from arm_learning.views.recorder import Recorder

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
SEED = 3
FRAME_SECONDS = 0.1


class RigLink:
    """Shows a simulated arm in the live view, in simulated time and with no ROS between them."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._recorder = rig, Recorder(rig.loop.model.method)

    def poll(self) -> News:
        rig, loop, recorder = self._rig, self._rig.loop, self._recorder
        while rig.events:
            recorder.add(rig.events.pop(0))
        recorder.check(loop.model, ready=loop.state in ("ready", "reaching"))
        pose = recorder.pose(loop.model, loop.angles, loop.target)
        scene = recorder.scene(loop.model.dims, loop.model.learner.noise)
        reason = loop.reason if rig.arm.settings.lights else f"{loop.reason}, with the lights off"
        return News(Status("/sim", loop.state, reason), pose, scene)


class Screen:
    """The live view, off the screen."""

    def __init__(self, link: Any, size: tuple[float, float], dpi: int) -> None:
        self._canvas = FigureCanvasAgg(style.new_figure(*size))
        self._canvas.figure.set_dpi(dpi)
        seconds = itertools.count(step=100)  # so that no drawing is skipped to save time
        self.view = dashboard.Dashboard(self._canvas.figure, link, "px", clock=seconds.__next__)

    def photograph(self) -> Image.Image:
        self.view.refresh()
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")


def film() -> Iterator[Image.Image]:
    """The view as the arm learns, then reaches with the lights on and with them off."""
    rig = Rig(SimSettings(seed=SEED))
    screen = Screen(RigLink(rig), (10.0, 5.2), dpi=88)
    workspace = np.array(rig.targets(500))
    screen.view.workspace.fixed_box = np.array([workspace.min(0) - 25, workspace.max(0) + 25])
    rig.run(30, until=lambda: rig.loop.model.samples)
    for number, target in enumerate([None, *rig.targets(4, SEED)]):
        if target is not None:
            rig.change(lights=number <= 2)
            rig.loop.on_target(rig.now, target)
        for _ in range(round(30 / FRAME_SECONDS)):
            rig.run(FRAME_SECONDS)
            yield screen.photograph()
            if rig.loop.state == "ready":
                break
        else:
            raise InputError(f"the arm is stuck {rig.loop.state}: {rig.loop.reason}")


def draw_animation(path: Path) -> None:
    frames = list(film())
    # One palette for all frames lets the file hold only what changes between them.
    strip = np.concatenate([np.asarray(frame) for frame in frames[:: len(frames) // 12]])
    colours = Image.fromarray(strip).quantize(96, method=Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames)
    durations = [1000 * FRAME_SECONDS] * len(rest) + [2000]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


@contextlib.contextmanager
def live_arm(arm: str, watch: Callable[[str], None], **parameters: Any) -> Iterator[Any]:
    """The demo's script and its learner, on real nodes. `watch` is called as they run."""
    config = read_config(config_path(f"{arm}.yaml"), NODES)
    with contextlib.ExitStack() as stack:
        parameters["state_dir"] = stack.enter_context(tempfile.TemporaryDirectory())
        spinner = stack.enter_context(spinning(["--log-level", "error"]))
        if arm == "gazebo":
            stage = stack.enter_context(gazebo_stage(spinner, arm, SEED))
        else:
            stage = stack.enter_context(sim_stage(spinner, arm, config["sim_arm"] | {"seed": SEED}))
        learner = make_node("learner", arm, config["learner"] | parameters)
        spinner.add(learner)
        yield Demonstration(spinner, learner, stage, watch), learner


class Latest:
    """Keeps the last news from mid-reach, to be drawn later: drawing now would stall the nodes."""

    def __init__(self, link: ViewLink) -> None:
        self._link, self._scene, self._news = link, None, link.poll()

    def watch(self, _: str) -> None:
        news = self._link.poll()
        self._scene = news.scene or self._scene
        pose = news.pose
        if pose and len(pose.target) and math.dist(pose.target[0], pose.predicted[0]) > 60:
            self._news = news._replace(scene=self._scene)

    def poll(self) -> News:
        return self._news


def draw_view(path: Path) -> None:
    rivals = ["trig", "polynomial", "network", "local", "linear"]
    with contextlib.closing(ViewLink("sim")) as link:
        latest = Latest(link)
        with live_arm("sim", latest.watch, compare=rivals) as (script, _):
            script.learn()
            script.reach(6, True, np.random.default_rng(SEED))
    Screen(latest, dashboard.SIZE, dpi=100).photograph().save(path, optimize=True)


def draw_gazebo(path: Path) -> None:
    """The tracker's annotated image, as the hand nears a target."""
    os.environ.pop("DISPLAY", None)  # for no Gazebo window
    images = []
    with live_arm("gazebo", lambda _: None) as (script, learner):

        def keep(image: ImageMessage) -> None:
            target = learner.loop.target
            if target is not None and math.dist(target, learner.loop.predicted_hand()) > 40:
                images[:] = [image]

        script.learn()
        learner.create_subscription(ImageMessage, "tracker/image", keep, 1)
        script.reach(2, True, np.random.default_rng(SEED))
    (image,) = images
    Image.frombytes("RGB", (image.width, image.height), bytes(image.data)).save(path, quality=88)


def draw_report(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if cli.main(["demo", "--seed", str(SEED), "--out", folder]):
            raise InputError("the demo failed")
        path.write_bytes(Path(folder, "report.png").read_bytes())


PICTURES = {
    "learning.gif": draw_animation,
    "view.png": draw_view,
    "report.png": draw_report,
    "gazebo.jpg": draw_gazebo,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(PICTURES)}")
    parser.add_argument("--out", type=Path, default=IMAGES, help="the folder to draw into")
    args = parser.parse_args()
    if unknown := set(args.names) - PICTURES.keys():
        parser.error(f"there is no picture called {', '.join(sorted(unknown))}")
    stay_on_this_machine()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.names or PICTURES:
        PICTURES[name](args.out / name)
        print(f"{args.out / name}: {(args.out / name).stat().st_size // 1000} kB")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"pictures.py: {error}")
