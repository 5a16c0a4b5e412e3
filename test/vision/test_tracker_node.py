"""tracker_node as a process of its own, on real DDS."""

import array
import itertools
import math

import numpy as np
import pytest

pytest.importorskip("rclpy")
cv2 = pytest.importorskip("cv2")

from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from geometry_msgs.msg import Point, PointStamped  # noqa: E402
from rclpy.qos import QoSProfile, ReliabilityPolicy  # noqa: E402
from sensor_msgs.msg import CompressedImage, Image  # noqa: E402
from std_srvs.srv import SetBool, Trigger  # noqa: E402

from arm_learning.devices import annotate  # noqa: E402
from arm_learning.devices.images import decode_raw  # noqa: E402
from arm_learning.sim.marker_scene import MarkerScene, draw_disc, draw_tag  # noqa: E402

HAND = (101.3, 77.6)
SCENE = MarkerScene(0, 320, 240)
RED = SCENE.photograph(draw_disc(SCENE.table(), *HAND))


def raw(frame, encoding="rgb8", missing=0):
    data = array.array("B", frame.tobytes()[missing:])
    return Image(height=240, width=320, step=960, encoding=encoding, data=data)


class Feed:
    """Publishes `image` at 20 Hz while the probe spins, with stamps 1 s, 2 s and so on."""

    def __init__(self, ros, image, topic="image_raw", qos=2):
        self.image = image
        self._publisher = ros.node.create_publisher(type(image), topic, qos)
        self._seconds = itertools.count(1)
        ros.node.create_timer(0.05, self._publish)

    def _publish(self):
        self.image.header.stamp.sec, self.image.header.stamp.nanosec = next(self._seconds), 123
        self.image.header.frame_id = "lens"
        self._publisher.publish(self.image)


def hears(ros):
    reports = ros.record(DiagnosticArray, "/diagnostics")

    def wait_for_report(text):
        reports.clear()
        ros.wait_for(lambda: any(text in r.status[0].message for r in reports), text)

    return wait_for_report


def xy(message):
    return message.point.x, message.point.y


def test_it_follows_explains_its_silences_and_recovers(ros):
    hands, says = ros.record(PointStamped, "hand_position"), hears(ros)
    tracker = ros.start("tracker_node", colour="red")
    ros.node.create_publisher(Image, "/webcam/image", 1)
    says("nothing publishes /image_raw; set image_topic to one of: /webcam/image")
    feed = Feed(ros, raw(RED, "nv21"))
    says("unknown image encoding 'nv21'")
    feed.image = raw(RED, missing=10)
    says("buffer is short")
    feed.image = raw(SCENE.table())
    says("no red marker is in view")
    assert not hands
    feed.image = raw(RED[..., ::-1], "bgr8")
    ros.wait_for(lambda: hands, "the hand")
    assert math.dist(xy(hands[0]), HAND) < 0.1
    assert (hands[0].header.stamp.nanosec, hands[0].header.frame_id) == (123, "lens")
    ros.call(SetBool, "tracker/enable", data=False)
    says("switched off")
    ros.spin(0.5)
    hands.clear()
    ros.spin(0.3)
    assert not hands
    assert tracker.stop() == 0
    assert "unknown image encoding" in tracker.log and "Traceback" not in tracker.log


def test_a_picking_click_never_moves_the_arm_but_later_ones_do(ros):
    hands, says = ros.record(PointStamped, "/a/hand_position"), hears(ros)
    targets = ros.record(PointStamped, "/a/target", 10)
    tracker = ros.start("tracker_node", "/a")
    Feed(ros, raw(RED), "/a/image_raw")
    mouse = ros.publisher(Point, "/a/tracker/image_mouse_left")

    def click(x, y, then):
        before = tracker.log.count(then)
        mouse.publish(Point(x=float(x), y=float(y)))
        ros.wait_for(lambda: tracker.log.count(then) > before, then)

    says("click the marker")
    click(5, 235, "too grey")
    mouse.publish(Point(x=101.0, y=78.0))
    click(101, 78, "too soon after picking")  # a double click
    ros.wait_for(lambda: hands, "the hand")
    ros.spin(2.1)
    click(900, 10, "outside the 320×240 image")
    assert not targets
    mouse.publish(Point(x=200.0, y=50.0))
    ros.wait_for(lambda: targets, "a target")
    ros.call(Trigger, "/a/tracker/pick")
    click(101, 78, "from now on, a click is a target")
    assert [xy(target) for target in targets] == [(200, 50)]


def test_a_compressed_best_effort_camera_and_the_annotated_image(ros):
    pytest.importorskip("cv2.aruco")
    pictures = ros.record(Image, "tracker/image", 2)
    ros.start("tracker_node", marker="apriltag", marker_id=3, image_topic="jpegs")
    frame = SCENE.photograph(draw_tag(SCENE.table(), *HAND, 50, "36h11", 3))
    jpeg = CompressedImage(format="jpeg", data=cv2.imencode(".jpg", frame)[1].tobytes())
    Feed(ros, jpeg, "jpegs", QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT))
    predicted = ros.node.create_publisher(PointStamped, "predicted_hand", 10)
    goal = ros.node.create_publisher(PointStamped, "learning/goal", 1)

    def learner():
        """Predicts for the next image, and then for a much later moment, which must not show."""
        for ahead, x in ((1, 200.0), (1000, 20.0)):
            hand = PointStamped(point=Point(x=x, y=100.0))
            hand.header.stamp.sec = jpeg.header.stamp.sec + ahead
            predicted.publish(hand)
        goal.publish(PointStamped(point=Point(x=260.0, y=100.0)))

    ros.node.create_timer(0.05, learner)

    def all_drawn():
        picture = decode_raw(pictures[-1]) if pictures else np.zeros_like(RED)
        drawn = [tuple(picture[y, x]) for x, y in ((112, 78), (200, 100), (260, 100))]
        return drawn == [annotate.SEEN, annotate.PREDICTED, annotate.TARGET]

    ros.wait_for(all_drawn, "the three marks")


def test_a_video_is_played_at_its_own_pace_and_ends(ros, tmp_path):
    path = str(tmp_path / "take 1.avi")
    video = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"MJPG"), 6, (320, 240))
    for step in range(50):
        video.write(draw_disc(SCENE.table(), 40 + 4 * step, 100)[..., ::-1].copy())
    video.release()
    hands, says = ros.record(PointStamped, "hand_position"), hears(ros)
    tracker = ros.start("tracker_node", colour="red", source=path)
    says("has ended")
    seconds = [hand.header.stamp.sec + hand.header.stamp.nanosec * 1e-9 for hand in hands]
    assert np.polyfit(seconds, [hand.point.x for hand in hands], 1)[0] == pytest.approx(24, rel=0.3)
    assert math.dist(xy(hands[-1]), (236, 100)) < 0.5
    assert tracker.stop() == 0


@pytest.mark.parametrize(
    "parameters, cause",
    [
        ({"source": "missing.avi"}, "does not exist"),
        ({"image_topic": "my camera"}, "not a valid topic name"),
        ({"color": "red"}, "did you mean 'colour'"),
    ],
)
def test_it_refuses_to_start_with_the_cause(ros, parameters, cause):
    tracker = ros.start("tracker_node", **parameters)
    assert tracker.popen.wait(60) == 2
    assert cause in tracker.log and "Traceback" not in tracker.log
