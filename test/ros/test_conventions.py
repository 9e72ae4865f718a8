"""What ROS users expect: standard types, TF, parameters."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped
from helpers import eventually, kinect, lineup, refusal
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import ReliabilityPolicy
from rclpy.type_support import check_for_type_support
from running import diagnosis, finished, ids_in_view, labels, refused, running, system
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray, VisionInfo
from visualization_msgs.msg import MarkerArray

from ortho_recognition.io.messages.builders import OPTICAL_FRAME
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.conversions import xyz
from ortho_recognition.ros.qos import latched
from ortho_recognition.ros.tf import publish_static

UPSTREAM_HASHES = {
    "tf2_msgs/msg/TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
    "vision_msgs/msg/Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    "vision_msgs/msg/Detection3D": "ddd703be132ab0b69d33121f1bb034132bfbb3b0ac5f9fb1516005ba1c8a265b",
    "vision_msgs/msg/BoundingBox3D": "bbb73a65c163d7f9bb29009c7bde9f7faa576bd2d23299c4511d19230dab4698",
    "vision_msgs/msg/ObjectHypothesisWithPose": "41c12344c0396c48b81df12467c192d99b2a0eb1463c5c37194e4223251c80bc",
    "vision_msgs/msg/ObjectHypothesis": "51da43cec11c01957a64d1e05a24acd18aae7745ec30b74348ad5f6d634f7f90",
    "vision_msgs/msg/VisionInfo": "95d3116a17484ad91c9a2686e1d54890bbfc3ff6c6a2de137738c4950d45d284",
    "control_msgs/action/FollowJointTrajectory": "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6",
    "control_msgs/msg/JointTolerance": "c254f9cece0f3b733017b6990fd46d1326e25242d6b8844398c97d9a88e7d648",
    "control_msgs/msg/JointComponentTolerance": "739ea7566931944d33830fa10f1bf5e7a7fbdc3172bce7a7eaac642bd6e3ffa4",
    "control_msgs/action/ParallelGripperCommand": "adfd3c1ebe8abc38ebcc0e454b6423d291d4010dd5697d14eca5b9be4726ae18",
    "moveit_msgs/msg/CollisionObject": "74b0acd6d56be032bf4f764b2c2633f50588b5fb2bd71e97206c59052747cf7e",
    "object_recognition_msgs/msg/ObjectType": "5eb3ee3976403366d7c50d7dbee8bec96b3bced1e752674a7194a35841632134",
    "vision_msgs/msg/Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
}


@pytest.mark.parametrize("name", UPSTREAM_HASHES)
def test_a_standard_type_has_upstreams_hash(name):
    """The generated library is what DDS sees. It holds each type's hash as raw bytes."""
    package, kind, type_name = name.split("/")
    check_for_type_support(getattr(import_module(f"{package}.{kind}"), type_name))
    mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    [library] = [path for path in mapped if path.endswith(f"lib{package}__rosidl_generator_c.so")]
    assert bytes.fromhex(UPSTREAM_HASHES[name]) in Path(library).read_bytes()


def test_outputs_in_a_tf_frame_a_click_and_live_parameters(tmp_path):
    with system(tmp_path / "memory", "--frame", "world", "--no-web") as (_, client, camera):
        node, pose, versions = client.node, kinect(elevation=35, distance=1.1).pose, []
        node.create_subscription(
            VisionInfo, "vision_info", lambda info: versions.append(info.database_version), latched()
        )
        camera.show(lineup())
        diagnosis(client, "no transform from")
        assert not client.objects().objects
        publish_static(node, "world", OPTICAL_FRAME, pose)
        mug, bowl, _ = ids_in_view(client, 3)

        assert "clicked" in refused(client, "teach", object_id=0, category="bowl")
        clicks, click = (
            node.create_publisher(PointStamped, "/clicked_point", 1),
            PointStamped(header=Header(frame_id="world")),
        )
        click.point.y = 0.02
        eventually(lambda: clicks.publish(click) or not refused(client, "teach", object_id=0, category="bowl"))
        assert [obj.id for obj in labels(client, "bowl", "", "").objects if obj.category] == [bowl]
        eventually(lambda: versions[-1:] == [1])
        click.point.z = 1.0
        eventually(lambda: clicks.publish(click) or "none was" in refused(client, "ask", object_id=0))

        detections = client.next_message(Detection3DArray, "detections")
        [named] = [detection for detection in detections.detections if detection.results]
        assert (detections.header.frame_id, named.id, named.results[0].hypothesis.class_id) == (
            "world",
            str(bowl),
            "bowl",
        )
        assert np.allclose(xyz(named.bbox.center.position)[:2], [0, 0.02], atol=0.01)
        assert f"{bowl}:bowl" in [marker.text for marker in client.next_message(MarkerArray, "markers").markers]
        assert [
            (image.width, image.height) for image in (client.next_message(Image, t) for t in ("image", "views"))
        ] == [(640, 480), (288, 288)]

        parameters = AsyncParameterClient(node, "perception")
        assert parameters.wait_for_services(30)

        def set_to(name, value):
            return finished(parameters.set_parameters([Parameter(name, value=value)])).results[0]

        assert set_to("object_frames", True).successful
        assert f"object_{mug}" in [t.child_frame_id for t in client.next_message(TFMessage, "/tf").transforms]
        for name, value in (
            ("camera_timeout", -1.0),
            ("camera_timeout", -1),
            ("workspace", "1 2 3"),
            ("paused", "yes"),
            ("depth", "/x"),
        ):
            assert not set_to(name, value).successful
        [described] = finished(parameters.describe_parameters(["camera_timeout"])).descriptors
        assert described.description and described.floating_point_range[0].from_value == 0.1
        assert (
            set_to("paused", True).successful
            and "paused" in client.objects(lambda message: not message.objects).problem
        )
        assert set_to("paused", False).successful and labels(client, "bowl", "", "")


PARAMETERS = """\ufeff# saved on Windows
/**: {ros__parameters: {model: vae, use_sim_time: false}}
perception:\x20
  ros__parameters:
    camera_timeout:   7
    depth: camera/depth\x20
    qos_overrides: {NAMESPACE/objects: {publisher: {reliability: best_effort}}}
"""


def test_a_parameter_file_as_people_save_it(tmp_path):
    (file := tmp_path / "parameters.yaml").write_bytes(
        PARAMETERS.replace("NAMESPACE", "/saved").replace("\n", "\r\n").encode()
    )
    with (
        running("run", "--params", file, "--model", "fusion", "--no-web", namespace="/saved") as run,
        Client("/saved", 60) as client,
    ):
        diagnosis(client, "no publisher on /saved/camera/depth")
        eventually(lambda: "fusion, with" in run.log)
        assert (
            client.node.get_publishers_info_by_topic("/saved/objects")[0].qos_profile.reliability
            == ReliabilityPolicy.BEST_EFFORT
        )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("camera_timeout", "camera_timout"),
        ("perception", "percepton"),
        ("ros__parameters", "ros_parameters"),
        ("   7", " soon"),
    ],
)
def test_a_mistake_in_a_parameter_file_is_named(old, new, tmp_path):
    (file := tmp_path / "parameters.yaml").write_text(PARAMETERS.replace("NAMESPACE", "/ortho").replace(old, new))
    assert new.strip() in refusal("run", "--params", file, "--no-web")
