import importlib.util
from types import SimpleNamespace

import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray, PoseStamped
from std_msgs.msg import Float64MultiArray, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.errors import InputError
from arm_learning.ros.hand_fields import HandField
from arm_learning.ros.hand_inputs import subscribe_hand
from arm_learning.ros.io_settings import HandInputSettings
from arm_learning.ros.node import stamp_of

HEADER = Header(stamp=stamp_of(7.5), frame_id="camera")
HAND = Pose(position=Point(x=1.0, y=2.0, z=3.0))
OTHER = Pose(position=Point(x=9.0, y=9.0))
MARKERS = MarkerArray(markers=[Marker(id=1, pose=OTHER), Marker(id=4, header=HEADER, pose=HAND)])


class Shaped(SimpleNamespace):
    """The shape of a message whose package has no wheel."""

    def get_fields_and_field_types(self):
        return vars(self)


APRILTAG = Shaped(header=HEADER, detections=[Shaped(id=4, centre=Shaped(x=1.0, y=2.0))])
ARUCO = Shaped(header=HEADER, marker_ids=[1, 4], poses=[OTHER, HAND])


@pytest.mark.parametrize(
    ("message", "path", "marker", "stamp"),
    [
        (PoseStamped(header=HEADER, pose=HAND), "", -1, 7.5),
        (PoseStamped(header=HEADER, pose=HAND), "pose.position", -1, 7.5),
        (PoseArray(header=HEADER, poses=[OTHER, HAND]), "poses[1]", -1, 7.5),
        (HAND.position, "", -1, 0),
        (Float64MultiArray(data=[1.0, 2.0]), "", -1, 0),
        (MARKERS, "", 4, 7.5),
        (APRILTAG, "detections.centre", 4, 7.5),
        (ARUCO, "", 4, 7.5),
    ],
)
def test_the_hand_is_found_in_the_usual_messages(message, path, marker, stamp):
    assert HandField(path, marker, 2).read(message) == (stamp, [1.0, 2.0])


@pytest.mark.parametrize(
    "message",
    [MarkerArray(), MARKERS, ARUCO, Marker(id=1), MarkerArray(markers=[Marker(id=5)] * 2)],
)
def test_another_marker_is_never_taken_for_the_hand(message):
    assert HandField("", 5, 2).read(message) is None


@pytest.mark.parametrize(
    ("message", "path", "dims", "cause"),
    [
        (MARKERS, "", 2, "hand_marker_id.*1, 4"),
        (PoseArray(poses=[HAND, OTHER]), "", 2, "no ids"),
        (PoseStamped(), "pos", 2, "no field 'pos'.*header, pose"),
        (PoseStamped(), "pose.position.x", 2, "a point or a list"),
        (String(data="hi"), "", 2, "a point or a list"),
        (Float64MultiArray(data=[1.0, 2.0]), "", 3, "2 coordinates"),
    ],
)
def test_settings_that_do_not_fit_the_message_are_explained(message, path, dims, cause):
    with pytest.raises(InputError, match=cause):
        HandField(path, -1, dims).read(message)


@pytest.mark.parametrize(
    ("message", "settings"),
    [
        (PointStamped(header=HEADER, point=HAND.position), {}),
        (MARKERS, {"hand_topic": "/detections", "hand_marker_id": 4}),
    ],
)
def test_a_tracker_that_starts_late_is_heard(ros, message, settings):
    seen = []
    hand = subscribe_hand(ros.node, HandInputSettings(**settings), 2, lambda *s: seen.append(s))
    ros.spin(0.3)
    ros.publisher(type(message), hand.topic).publish(message)
    ros.wait_for(lambda: seen, "the hand")
    assert seen == [(7.5, [1.0, 2.0])] and hand.problem() is None
    assert hand.frame == "camera"


def test_another_type_on_the_default_topic_is_heard(ros):
    seen = []
    subscribe_hand(ros.node, HandInputSettings(), 2, lambda *sighting: seen.append(sighting))
    ros.start_python(
        "-c",
        "import rclpy; from geometry_msgs.msg import PoseStamped as P; rclpy.init();"
        "n = rclpy.create_node('mocap'); p = n.create_publisher(P, 'hand_position', 1);"
        "n.create_timer(0.05, lambda: p.publish(P())); rclpy.spin(n)",
    )
    ros.wait_for(lambda: seen, "the hand")
    assert seen[0] == (0, [0, 0])


def test_a_tf_frame_is_followed_or_the_lack_of_tf2_is_named(ros):
    settings = HandInputSettings(hand_frame="hand", hand_reference_frame="table")
    seen = []
    if importlib.util.find_spec("tf2_ros") is None:
        with pytest.raises(InputError, match="needs tf2_ros"):
            subscribe_hand(ros.node, settings, 2, seen.append)
        return
    from geometry_msgs.msg import TransformStamped
    from tf2_msgs.msg import TFMessage

    subscribe_hand(ros.node, settings, 2, lambda *sighting: seen.append(sighting))
    transform = TransformStamped(child_frame_id="hand")
    transform.header = Header(stamp=stamp_of(7.5), frame_id="table")
    transform.transform.translation.x = 1.0
    ros.publisher(TFMessage, "/tf").publish(TFMessage(transforms=[transform]))
    ros.wait_for(lambda: seen, "the hand")
    ros.spin(0.1)
    assert seen == [(7.5, [1.0, 0.0])]
