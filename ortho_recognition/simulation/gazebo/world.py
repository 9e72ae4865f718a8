"""Write a layout as an SDF world."""

import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from ortho_recognition.core.arrays import Array, unit, yaw_rotation
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.manipulation.arm.description import JOINTS, child, fixed_joint, origin_of, robot_urdf
from ortho_recognition.manipulation.arm.tool import USUAL_TOOL
from ortho_recognition.simulation.gazebo.conditions import Conditions
from ortho_recognition.simulation.gazebo.layout import BASE_HEIGHT, CAMERA_POSE, HOME, INTRUDER
from ortho_recognition.simulation.kinect import Body, Kinect

FRAMES_A_SECOND = 4  # of real time at most: software rendering takes most of a tenth of a second for one
MASSES = {"bottle": 0.5, "cup": 0.15, "vase": 0.6}  # kg
OTHER_MASS = 0.2
CORNERED = ("", "box", "carton")
KNUCKLES = ("finger_joint", "right_outer_knuckle_joint")
PAD_PLAY = 0.1  # radians
# For each joint: position gain, velocity gain and largest torque.
GAINS = ((3000, 60, 150), (10000, 200, 150), (6000, 80, 150), (800, 6, 28), (500, 4, 28), (60, 0.4, 28))
OPTICAL_TO_X_FORWARD = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])


def write_world(conditions: Conditions, camera_rate: int, folder: Path) -> Path:
    bodies = conditions.furniture | conditions.objects | {"intruder": INTRUDER}
    models = "".join(_model(name, body, folder) for name, body in bodies.items())
    step = _tags(max_step_size=0.002, real_time_factor=FRAMES_A_SECOND / camera_rate)
    systems = _plugin("physics", "Physics") + _plugin("scene-broadcaster", "SceneBroadcaster", dynamic_pose_hertz=20)
    (world := folder / "world.sdf").write_text(f"""<?xml version="1.0"?>
<sdf version="1.9"><world name="drink">
<physics name="default" type="dart">{step}</physics>
{systems}{_plugin("sensors", "Sensors", render_engine="ogre2")}
<scene><ambient>0.6 0.6 0.6</ambient><background>0.8 0.82 0.85</background><shadows>false</shadows></scene>
<light type="directional" name="sun"><direction>-0.6 0.3 -0.8</direction><diffuse>0.8 0.8 0.8 1</diffuse></light>
{models}{_camera(camera_rate)}{_robot(conditions.gripper_speed, max(25, 5 * camera_rate), folder)}
</world></sdf>""")
    return world


def _tags(**values: object) -> str:
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in values.items())


def _plugin(file: str, name: str, body: str = "", **values: object) -> str:
    return f'<plugin filename="gz-sim-{file}-system" name="gz::sim::systems::{name}">{_tags(**values)}{body}</plugin>\n'


def _words(*values: Array | tuple[float, ...]) -> str:
    return " ".join(f"{value:.9g}" for value in np.concatenate(values))


def _model(name: str, body: Body, folder: Path) -> str:
    mesh, parts = body.mesh, ""
    assert mesh.colors is not None
    for number, color in enumerate(np.unique(mesh.colors, axis=0)):
        _write_obj(
            Mesh(mesh.vertices, mesh.faces[(mesh.colors == color).all(axis=1)]), file := folder / f"{name}{number}.obj"
        )
        shade = _words((color / 255) ** 2.2, (1,))
        material = _tags(ambient=shade, diffuse=shade, double_sided="true")
        parts += f'<visual name="v{number}">{_tags(geometry=_tags(mesh=_tags(uri=file)), material=material)}</visual>'
    size = np.ptp(mesh.vertices, axis=0)
    solids = [(size[2] / 2, _tags(box=_tags(size=_words(size))))] if body.category in CORNERED else _cylinders(mesh)
    parts += "".join(
        f'<collision name="c{i}">{_tags(pose=f"0 0 {z} 0 0 0", geometry=solid)}</collision>'
        for i, (z, solid) in enumerate(solids)
    )
    if mass := MASSES.get(body.category, OTHER_MASS if body.category else 0):
        across, along = mass * (size[2] ** 2 / 12 + size[0] ** 2 / 16), mass * size[0] ** 2 / 8
        parts += _tags(
            inertial=_tags(
                pose=f"0 0 {0.4 * size[2]} 0 0 0", mass=mass, inertia=_tags(ixx=across, iyy=across, izz=along)
            )
        )
    return _one_link_model(name, parts, static=int(not mass), pose=_words(body.position, (0, 0, body.yaw)))


def _one_link_model(name: str, link: str, **values: object) -> str:
    return f'<model name="{name}">{_tags(**values)}<link name="link">{link}</link></model>\n'


def _cylinders(mesh: Mesh) -> list[tuple[float, str]]:
    """One up to the top of the widest part, and one for what is above it."""
    radii, heights = np.hypot(mesh.vertices[:, 0], mesh.vertices[:, 1]), mesh.vertices[:, 2]
    shoulder, top = heights[radii > 0.97 * radii.max()].max(), heights.max()
    spans = [(0.0, shoulder, radii.max()), (shoulder, top, radii[heights > (shoulder + 3 * top) / 4 - 1e-9].max())]
    return [((a + b) / 2, _tags(cylinder=_tags(radius=radius, length=b - a))) for a, b, radius in spans if b - a > 1e-3]


def _write_obj(mesh: Mesh, file: Path) -> None:
    """With one normal a face: Gazebo shades nothing without normals."""
    areas = mesh.area_vectors()
    real = areas.any(axis=1)
    lines = [f"v {_words(vertex)}" for vertex in mesh.vertices] + [
        f"vn {_words(normal)}" for normal in unit(areas[real])
    ]
    lines += [
        "f " + " ".join(f"{corner + 1}//{number}" for corner in face) for number, face in enumerate(mesh.faces[real], 1)
    ]
    file.write_text("\n".join(lines) + "\n")


def _camera(rate: int) -> str:
    pose = _words(CAMERA_POSE[:3, 3], Rotation.from_matrix(CAMERA_POSE[:3, :3] @ OPTICAL_TO_X_FORWARD).as_euler("xyz"))
    lens = _tags(
        horizontal_fov=2 * np.arctan(Kinect.width / 2 / Kinect.focal),
        image=_tags(width=Kinect.width, height=Kinect.height, anti_aliasing=0),
        clip=_tags(near=0.1, far=10),
        depth_camera=_tags(clip=_tags(near=0.4, far=5)),
    )
    sensor = _tags(topic="/kinect", update_rate=rate, always_on=1, camera=lens)
    return _one_link_model("kinect", f'<sensor name="rgbd" type="rgbd_camera">{sensor}</sensor>', static=1, pose=pose)


def _robot(gripper_speed: float, joint_rate: int, folder: Path) -> str:
    """Gazebo starts every joint at 0, so HOME is built into the joints' origins, and the bridge adds it back."""
    urdf, plugins = (
        robot_urdf(USUAL_TOOL),
        _plugin("joint-state-publisher", "JointStatePublisher", topic="/joints", update_rate=joint_rate),
    )
    urdf.extend([ElementTree.Element("link", name="world"), fixed_joint("world", "base_link")])
    for mesh in urdf.findall("link/collision/geometry/mesh"):
        # The gripper's OBJ files have no normals, which crashes DART.
        if "robotiq" in (file := Path(mesh.attrib["filename"])).name:
            mesh.set(
                "filename", str(next(other for other in map(file.with_suffix, (".stl", ".dae")) if other.exists()))
            )
    for joint in urdf.findall("joint[@type='revolute']"):
        if (name := joint.attrib["name"]) in JOINTS:
            turned = origin_of(joint)[:3, :3] @ yaw_rotation(HOME[JOINTS.index(name)])
            child(joint, "origin").set("rpy", _words(_roll_pitch_yaw(turned)))
            child(joint, "limit").attrib.update(lower="-9", upper="9")
            continue
        # DART has no mimic joints, so one topic drives all six of the gripper's.
        if (mimic := joint.find("mimic")) is not None:
            child(joint, "axis").set("xyz", f"{mimic.get('multiplier')} 0 0")
            joint.remove(mimic)
        child(joint, "limit").attrib.update(lower="-0.05", upper="0.88", effort="4" if name in KNUCKLES else "20")
        options = {
            "joint_name": name,
            "topic": "/gripper",
            "use_velocity_commands": "true",
            "cmd_max": gripper_speed,
            "cmd_min": -gripper_speed,
        }
        plugins += _plugin("joint-position-controller", "JointPositionController", _tags(**options))
    _let_pads_seat(urdf)
    controls = "".join(
        _tags(joint_name=name, initial_position=0, position_p_gain=p, position_i_gain=3 * p, velocity_p_gain=d)
        + "".join(
            _tags(**{f"{term}_min": -limit, f"{term}_max": limit})
            for term in ("position_i", "position_cmd", "velocity_cmd")
        )
        for name, (p, d, limit) in zip(JOINTS, GAINS, strict=True)
    )
    plugins += _plugin("joint-trajectory-controller", "JointTrajectoryController", controls, topic="/trajectory")
    ElementTree.ElementTree(urdf).write(file := folder / "robot.urdf")
    return f"<include>{_tags(uri=file, name='ur5e', pose=f'0 0 {BASE_HEIGHT} 0 0 0')}{plugins}</include>"


def _let_pads_seat(urdf: ElementTree.Element) -> None:
    """Each pad rocks until it lies along the bottle, as rubber would yield.

    Rigid pads that meet it askew lock on one corner each, and the bottle swings between those as on a hinge.
    """
    inertial = _tags(inertial='<mass value="0.01"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/>')
    for pad in ("left_inner_finger_pad", "right_inner_finger_pad"):
        child(urdf, f"link[@name='{pad}']").append(ElementTree.fromstring(inertial))
        joint = child(urdf, f"joint[@name='{pad}_joint']")
        joint.set("type", "revolute")
        ElementTree.SubElement(joint, "limit", lower=str(-PAD_PLAY), upper=str(PAD_PLAY), effort="1", velocity="10")


def _roll_pitch_yaw(rotation: Array) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about gimbal lock, where any of the answers will do
        return Rotation.from_matrix(rotation).as_euler("xyz")
