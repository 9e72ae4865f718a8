"""The task's check of the camera's calibration, for `ortho doctor`."""

import time

from sensor_msgs.msg import JointState

from ortho_recognition.core.errors import OrthoError, UnavailableError
from ortho_recognition.manipulation.arm.calibration import ArmNotSeenError, measure_calibration
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.description import JOINTS
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.tool import USUAL_TOOL
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.survey import FRAMES, require_at_rest
from ortho_recognition.ros.client import Client
from ortho_recognition.ros.drink.camera_input import CameraInput
from ortho_recognition.ros.drink.joint_input import JointInput


def check_calibration(client: Client) -> tuple[list[str], dict[str, str]]:
    """Problems and figures; none of either where no UR arm is running."""
    try:
        names = client.next_message(JointState, "/joint_states", lambda state: JOINTS[0] in "".join(state.name)).name
    except UnavailableError:
        return [], {}
    prefix = next(name for name in names if JOINTS[0] in name).removesuffix(JOINTS[0])
    joints, camera, arm = (
        JointInput(client.node, prefix),
        CameraInput(client.node, f"{prefix}base_link"),
        Arm(USUAL_TOOL),
    )
    try:
        with camera.watching():
            _wait_for_inputs(camera, joints, client.patience)
            start, views = joints.joints(), [camera.look().view for _ in range(FRAMES)]
        require_at_rest(start, joints.joints())
    except OrthoError as error:
        return [], {"calibration": f"not checked, since {error}"}
    figures = {}
    try:
        calibration = measure_calibration(arm, start, DepthView.averaged(views))
        figures["calibration_error_mm"] = f"{1000 * calibration.error:.1f}"
        calibration.require_within(DrinkSettings.max_calibration_error)
    except ArmNotSeenError as error:
        return [], {"calibration": f"not checked, since {error}"}
    except OrthoError as error:
        return [str(error)], figures
    return [], figures


def _wait_for_inputs(camera: CameraInput, joints: JointInput, patience: float) -> None:
    """The first frame may come before TF or the joints have been heard."""
    deadline = time.monotonic() + patience
    while True:
        try:
            camera.look()
            joints.joints()
            return
        except OrthoError:
            if time.monotonic() > deadline:
                raise
