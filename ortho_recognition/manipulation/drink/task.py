"""serve_a_drink from the first look to the last: check, plan, move, and after a stop find a safe way on."""

import time
from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.errors import RefusalError
from ortho_recognition.manipulation.arm.calibration import ArmNotSeenError, Calibration, link_samples
from ortho_recognition.manipulation.arm.depth_view import DepthView
from ortho_recognition.manipulation.arm.kinematics import Arm
from ortho_recognition.manipulation.arm.sphere_checks import PointSets, groups_meet
from ortho_recognition.manipulation.drink import planner
from ortho_recognition.manipulation.drink.execution import Execution
from ortho_recognition.manipulation.drink.obstacles import BERTH
from ortho_recognition.manipulation.drink.plan import Plan
from ortho_recognition.manipulation.drink.robot import Camera, CancelledError, InterruptionError, Robot
from ortho_recognition.manipulation.drink.settings import DrinkSettings
from ortho_recognition.manipulation.drink.survey import FRAMES, Sight, calibrate, require_at_rest, survey, touching
from ortho_recognition.manipulation.drink.tabletop import SeenObject, Tabletop
from ortho_recognition.manipulation.drink.watch import NEW_GAP, without_specks

MOST_STOPS = 10
STILL_SECONDS = 2.0  # for which a changed table must not change again before the arm plans around it
OLDEST_FRAME = 1.5  # seconds, for a look with the arm at rest


class Task:
    """One goal. `on_step` gets each step's name and the progress, and `on_plan` each plan."""

    def __init__(
        self,
        arm: Arm,
        robot: Robot,
        camera: Camera,
        settings: DrinkSettings,
        on_step: Callable[[str, float], None] = lambda _name, _progress: None,
        on_plan: Callable[[Plan], None] = lambda _: None,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        self._arm, self._robot, self._camera, self._settings = arm, robot, camera, settings
        self._on_step, self._on_plan, self._progress = on_step, on_plan, 0.0
        self.execution = Execution(arm, robot, camera, settings, self._announce, is_cancelled)
        self.calibration, self.planning_seconds = Calibration(), 0.0
        self.stops: list[str] = []
        self.unknowns: list[str] = []  # why a plan may be shown, but not carried out
        self._shortfall = ""

    def plan(self) -> Plan:
        """Raises RefusalError with the reason if there is no safe plan."""
        self._announce("look and plan", 0.0)
        self.execution.fingers.require_open()
        sights, joints = self._look()
        start = time.perf_counter()
        try:
            self.calibration = calibrate(sights, self._arm, joints, self._settings)
        except ArmNotSeenError as error:
            self.unknowns.append(str(error))
        self.calibration.require_within(self._settings.max_calibration_error)
        self._first = survey(sights, self._arm.covering(joints[None]), self.calibration, self._settings)
        plan = planner.plan_drink(self._arm, self._first, joints, self._settings)
        self.planning_seconds = time.perf_counter() - start
        self._adopt(plan)
        return plan

    def execute(self) -> str:
        """Carry out the plan, and say what was done. Raises RefusalError if that was not all."""
        if self.unknowns:
            raise RefusalError("; ".join(self.unknowns))
        execution = self.execution
        execution.fingers.require_open()
        while execution.steps:
            try:
                execution.run()
            except InterruptionError as stop:
                self.stops.append(str(stop))
                if len(self.stops) > MOST_STOPS or not self._settings.resume_seconds:
                    raise RefusalError(f"stopped: {stop}") from stop
                self._announce(f"stopped: {stop}", self._progress)
                if execution.steps:
                    self._find_a_way_on(str(stop))
        served = f"cups served: {len(execution.poured)}" + "".join(
            f"; left out: {why}" for why in execution.plan.left_out
        )
        try:
            sights, joints = self._look(frames=2)
            last = survey(sights, self._arm.covering(joints[None]), self.calibration, self._settings)
            execution.plan.require_bottle_back(self._first, last)
        except RefusalError as error:
            raise RefusalError(f"{served}; but at the last look, {error}") from error
        if self._shortfall:
            raise RefusalError(f"{served}; the bottle was put back early, since {self._shortfall}")
        return served

    def _announce(self, step: str, progress: float) -> None:
        self._progress = max(progress, self._progress)
        self._on_step(step, self._progress)

    def _adopt(self, plan: Plan) -> None:
        self.execution.adopt(plan)
        self._on_plan(plan)

    def _look(self, frames: int = FRAMES) -> tuple[list[Sight], Array]:
        joints, sights = self._robot.joints(), list[Sight]()
        while len(sights) < frames:
            self.execution.stop_if_cancelled()
            sights.append(self._camera.look())
        if abs(age := self._robot.now() - sights[-1].view.time) > max(OLDEST_FRAME, self._settings.max_frame_age):
            raise RefusalError(f"perception is stale: its latest frame is {age:.1f} s old")
        require_at_rest(joints, self._robot.joints())
        return sights, joints

    def _find_a_way_on(self, reason: str) -> None:
        """The old way once it is clear again; else a new one, once the table has come to rest."""
        execution, deadline = self.execution, self._robot.now() + self._settings.resume_seconds
        earlier, still_since, is_last_try = None, np.inf, False
        while not is_last_try:
            is_last_try = self._robot.now() > deadline
            self._robot.joints()  # without the arm there is no way on, and its clock may have stopped too
            try:
                sights, joints = self._look()
                views = [sight.view.moved(self.calibration.correction) for sight in sights]
                view, spheres = DepthView.averaged(views), execution.arm_spheres(views[-1].time)
                if not (execution.fault_in(view) or execution.fault_in(views[-1])):
                    return execution.resume()
                newcomers = execution.watch.newcomers(view, spheres)
                if earlier is None or _differ(newcomers, earlier):
                    earlier, still_since = newcomers, view.time
                # Next to the arm, part of a thing is taken for the arm, so there is no planning around it.
                if view.time - still_since >= STILL_SECONDS and not touching(newcomers, spheres, BERTH).any():
                    seen = execution.watch.updated(
                        survey(sights, spheres, self.calibration, self._settings), view, spheres
                    )
                    return self._adopt(self._plan_again(seen, joints, is_last_try))
            except CancelledError:
                raise
            except RefusalError as error:
                reason = f"{self.stops[-1]}, and {error}"
        raise RefusalError(f"stopped: {reason}")

    def _plan_again(self, seen: Tabletop, joints: Array, is_last_try: bool) -> Plan:
        steps, earlier = self.execution.steps, self.execution.plan
        if any(step.kind == "close" for step in steps):
            plan, self._first = planner.plan_from_start(self._arm, seen, joints, earlier.home, self._settings), seen
            return plan
        if not steps[0].holding:
            return planner.plan_home(self._arm, seen, joints, earlier, self._settings)
        try:
            return planner.plan_with_bottle(self._arm, seen, joints, earlier, self._cups_left(seen), self._settings)
        except RefusalError as error:
            if not is_last_try:
                raise
            plan = planner.plan_with_bottle(self._arm, seen, joints, earlier, [], self._settings)
            self._shortfall = str(error)
            return plan

    def _cups_left(self, seen: Tabletop) -> list[SeenObject]:
        """A cup that has moved may have a new id, so one that has been served must be in its place to be told apart."""
        wanted, poured = {step.cup for step in self.execution.steps if step.cup}, self.execution.poured
        if not wanted:
            return []
        cups = [cup for cup in seen.cups(self._settings)[0] if cup.id not in poured]
        unmoved = {obj.id for obj in seen.objects if any(obj is old for old in self.execution.plan.seen.objects)}
        if not set(poured) <= unmoved and not {cup.id for cup in cups} <= unmoved:
            raise RefusalError("the cups have been moved, and it cannot tell which have been served")
        if len(cups) < len(wanted):
            raise RefusalError("a cup has gone, or is no longer fit to pour into")
        return cups


def warm_up(arm: Arm) -> None:
    """Read the meshes and load the compiled loops, which the first plan would otherwise wait for."""
    link_samples(arm)
    joints = np.ones((1, 6))
    arm.solutions(arm.hand_poses(joints)[0], joints[0])
    PointSets([np.zeros((1, 3))], [0.0]).touched(spheres := arm.covering(joints))
    groups_meet(spheres[None], np.array([0, 1, 2]), np.array([(0, 1)]))


def _differ(first: Array, second: Array) -> bool:
    return any(
        len(without_specks(points[np.isinf(KDTree(others).query(points, distance_upper_bound=NEW_GAP)[0])]))
        for points, others in ((first, second), (second, first))
    )
