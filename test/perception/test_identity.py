"""An id, its views and its lessons belong to one physical object."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from helpers import body, kinect, lineup, ortho_json, shoot
from recordings import write_depth_folder

from ortho_recognition import OrthoError, Pipeline, Recognizer, Segmenter
from ortho_recognition.core.mesh import cuboid, tube
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.perception.tracking.tracker import Tracker
from ortho_recognition.recognition.sightings import Sightings
from ortho_recognition.simulation.kinect import Body

BYSTANDERS = [body("box", -0.35, 0.15), body("bowl", 0.35, 0.15)]
BOTTLE = body("bottle", color=(20, 120, 40))
SCREEN = Body(cuboid(0.1, 0.03, 0.3).painted((200, 40, 40)), "box", (0.05, -0.13, 0))
HAND = Body(tube(np.linspace((0.045, 0.0, 0.1), (0.9, 0.1, 0.45), 4), 0.025).painted((220, 170, 140)))


def middle(objects):
    return min(objects, key=lambda obj: abs(obj.box.centre[0]))


def scenes_of(path):
    folder, segmenter = DepthFolder(path), Segmenter()
    return [segmenter.segment(folder.rgbd(name).frame()) for name in folder.names]


@pytest.mark.parametrize("interval", [1 / 30, 0.0, 1.0, 60.0])
@pytest.mark.parametrize(
    "names", [("mug", "mustard_bottle"), ("tomato_soup_can", "potted_meat_can"), ("foam_brick", "rubiks_cube")]
)
def test_a_replacement_inherits_nothing_from_its_first_frame_on(data, names, interval):
    meshes = [read_geometry(data / f"ycb_meshes/{name}.ply").standing() for name in names]
    first, second = (shoot([Body(mesh, "thing"), *BYSTANDERS]).frame() for mesh in meshes)
    pipeline = Pipeline(recognizer := Recognizer())
    before = pipeline.process(replace(first, stamp=1.0))
    pipeline.teach((old := middle(before)).id, "first")
    after = pipeline.process(replace(second, stamp=1.0 + interval))
    new = middle(after)
    assert {obj.id for obj in after} == {obj.id for obj in before} - {old.id} | {new.id} and new.id != old.id
    assert new.segment.frame.grid is second.grid
    with pytest.raises(OrthoError, match="unknown object id"):
        pipeline.teach(old.id, "gone")
    assert pipeline.correct(new.id, "second") == 0 and recognizer.categories() == {"first": 1, "second": 1}
    assert [lesson.digest for lesson in recognizer.memory.lessons("second")] == [new.cloud.digest]


def test_no_id_survives_a_cut_between_real_rooms(data):
    for first, second in itertools.permutations(scenes_of(data / "rooms/stills"), 2):
        tracker = Tracker()
        before, after = ({track.id for track in tracker.update(*shown)} for shown in ((first, 0.1), (second, 0.2)))
        assert len(after) == len(second.segments) and not before & after


def test_ids_hold_through_a_real_video_at_any_rate_and_in_a_pause(data):
    scenes = scenes_of(data / "rooms/video")
    for frames in (range(90), range(0, 90, 5), range(0, 90, 10), [*range(48), *[47] * 2, *range(48, 90)]):
        tracker = Tracker()
        for number in frames:
            assert [track.id for track in tracker.update(scenes[number], number / 10)][:5] == [1, 2, 3, 4, 5], number


def test_bad_frames_of_a_crowded_desk_are_no_cut(data):
    folder, tracker, ids = DepthFolder(data / "desk"), Tracker(), []
    for name, scene in zip(folder.names, scenes_of(data / "desk"), strict=True):
        ids.append({track.id for track in tracker.update(scene, int(name) / 20)})
    assert all(len(before & after) >= len(before) / 2 for before, after in itertools.pairwise(ids))
    assert len(ids[-6] & ids[-1]) >= 6


def test_a_sliver_does_not_pass_its_id_to_a_large_object():
    rgbd = shoot([body("box"), body("bottle", 0.02, -0.12)])
    columns = np.nonzero(rgbd.labels == 1)[1]
    bottle_edge = np.nonzero(rgbd.labels == 2)[1].max()
    sliver = (rgbd.labels == 1) & (np.abs(np.arange(640) - bottle_edge) < np.ptp(columns) / 12)
    images = iter([sliver, rgbd.labels == 1])
    pipeline = Pipeline(Recognizer(), segmenter=lambda _: next(images))
    assert [obj.id for _ in range(2) for obj in pipeline.process(rgbd.frame())] == [1, 2]


def test_an_object_that_is_split_for_one_frame_keeps_its_id():
    rgbd = shoot([Body(cuboid(0.2, 0.06, 0.1).painted((40, 160, 60)), "box"), *BYSTANDERS])
    split = np.where((rgbd.labels == 1) & (np.arange(640) > 320), 9, rgbd.labels)
    images = iter([rgbd.labels, split, rgbd.labels])
    pipeline = Pipeline(Recognizer(), segmenter=lambda _: next(images))
    assert [[obj.id for obj in pipeline.process(rgbd.frame())] for _ in range(3)] == [[1, 2, 3]] * 3


@pytest.mark.parametrize("obstacle", [SCREEN, HAND], ids=["half hidden", "in a hand"])
@pytest.mark.parametrize("order", ["clear first", "clear last"])
def test_only_clear_views_are_stored_while_there_is_one(obstacle, order):
    clear, obstructed = shoot([BOTTLE, *BYSTANDERS]).frame(), shoot([BOTTLE, obstacle, *BYSTANDERS]).frame()
    pipeline, seen = Pipeline(recognizer := Recognizer()), {}
    for frame in (clear, obstructed) if order == "clear first" else (obstructed, clear):
        for _ in range(12):
            seen[frame is clear] = middle(pipeline.process(frame))
    assert seen[True].id == seen[False].id and seen[False].segment.obstruction > 0.2
    pipeline.teach(seen[True].id, "bottle")
    assert [lesson.digest for lesson in recognizer.memory.lessons("bottle")] == [seen[True].cloud.digest]


def test_an_object_that_was_never_clear_can_still_be_taught():
    pipeline = Pipeline(Recognizer())
    pipeline.teach(middle(pipeline.process(shoot([BOTTLE, HAND]).frame())).id, "bottle")
    assert pipeline.recognizer.categories() == {"bottle": 1}


def test_a_side_that_was_seen_already_is_not_encoded_again(monkeypatch):
    pipeline, encoded = Pipeline(recognizer := Recognizer()), []
    encode = recognizer.encode
    monkeypatch.setattr(recognizer, "encode", lambda clouds: encoded.extend(clouds) or encode(clouds))
    frames = [shoot([BOTTLE], kinect(elevation=elevation)).frame() for elevation in (30, 42)]
    for second in range(6):
        pipeline.process(replace(frames[second % 2], stamp=second))
    assert len(encoded) == 2


def test_a_rejection_takes_the_name_away():
    pipeline, frame = Pipeline(Recognizer()), shoot([BOTTLE]).frame()
    [bottle] = pipeline.process(frame)
    pipeline.teach(bottle.id, "vase")
    assert pipeline.process(frame)[0].category == "vase"
    assert pipeline.reject(bottle.id, "vase") == 1 and pipeline.process(frame)[0].category is None


def test_correcting_one_twin_leaves_the_lesson_of_the_other():
    pipeline = Pipeline(Recognizer())
    left, right = pipeline.process(shoot([replace(BOTTLE, position=(x, 0, 0)) for x in (-0.08, 0.08)]).frame())
    pipeline.teach(left.id, "oil")
    assert pipeline.correct(right.id, "vinegar") == 0 and len(pipeline.recognizer.categories()) == 2


def test_stills_are_not_tracked(tmp_path):
    write_depth_folder(tmp_path, lineup())
    for flags, count in (((), 3), (("--stills",), 9)):
        frames = ortho_json("detect", tmp_path, *flags)["frames"]
        assert len({obj["id"] for frame in frames for obj in frame["objects"]}) == count


def test_one_cameras_miss_leaves_anothers_pick():
    sightings = Sightings()
    assert sightings.claim(5, "left") and not sightings.claim(5, "right")
    sightings.report("left", [5], picked=5)
    sightings.report("right", [], picked=0)
    assert sightings.resolve(0) == 5
    sightings.report("left", [5], picked=0)
    sightings.report("right", [], picked=5)
    with pytest.raises(OrthoError, match="none was"):
        sightings.resolve(0)
