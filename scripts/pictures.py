"""Redraws the manual's pictures from the product itself: `python scripts/pictures.py [NAME...]`."""

import argparse
import itertools
import math
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from sensor_msgs.msg import Image as ImageMessage

from arm_learning import ArmModel, InputError, cli
from arm_learning.control.events import Sample
from arm_learning.control.scoring import Scorer
from arm_learning.ros import stay_on_this_machine
from arm_learning.ros.assembly import NODES, make_node
from arm_learning.ros.demonstration import Demonstration
from arm_learning.ros.gazebo_stage import gazebo_stage
from arm_learning.ros.spin import spinning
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

    def __init__(self, rig: Rig, rivals: Sequence[str] = ()) -> None:
        self._rig, self._recorder = rig, Recorder(rig.loop.model.method)
        self._rivals = [Scorer(ArmModel(rig.loop.model.limits, method=name)) for name in rivals]

    def poll(self) -> News:
        rig, loop, recorder = self._rig, self._rig.loop, self._recorder
        while rig.events:
            recorder.add(event := rig.events.pop(0))
            for rival in self._rivals if isinstance(event, Sample) else ():
                if score := rival.learn(event):
                    recorder.add(score)
        recorder.preview(loop.study.recent)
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
    rig.run(30, until=lambda: rig.loop.model.samples > 5)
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


def draw_view(path: Path) -> None:
    rig = Rig(SimSettings(seed=SEED))
    link = RigLink(rig, rivals=("trig", "polynomial", "network", "local", "linear"))
    rig.run_until("ready")
    *reached, last = rig.targets(8, SEED)
    for target in reached:
        rig.reach(target)
    rig.loop.on_target(rig.now, last)
    rig.run(10, until=lambda: math.dist(rig.arm.hand(rig.now), last) < 30)
    Screen(link, dashboard.SIZE, dpi=100).photograph().save(path, optimize=True)


def draw_gazebo(path: Path) -> None:
    """The tracker's annotated image, as the hand sets out for a target."""
    os.environ.pop("DISPLAY", None)  # for no Gazebo window
    images = []

    def keep(image: ImageMessage) -> None:
        loop = learner.loop
        far = loop.target is not None and math.dist(loop.target, loop.predicted_hand()) > 40
        if far and math.hypot(*loop.stream.guard.velocity) < 0.2:
            images[:] = [image]

    parameters = read_config(config_path("gazebo.yaml"), NODES)["learner"]
    with (
        tempfile.TemporaryDirectory() as state_dir,
        spinning(["--log-level", "error"]) as spinner,
        gazebo_stage(spinner, "pictures", SEED) as stage,
    ):
        learner = make_node("learner", "pictures", parameters | {"state_dir": state_dir})
        spinner.add(learner)
        script = Demonstration(spinner, learner, stage, lambda _: None)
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
