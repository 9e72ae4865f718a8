import numpy as np
import pytest
from helpers import body, lineup, ortho_json, refusal
from recordings import write_depth_folder

from ortho_recognition import ObjectCloud, Segmenter
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.evaluation.baseline import baseline_labels, clusters_in_cloud, clusters_in_depth, fitted_crop
from ortho_recognition.io.recordings.depth_folder import DepthFolder
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at


def test_the_baseline_keeps_what_stands_on_the_table_and_nothing_under_or_beside_it():
    cartons = [body("carton", x) for x in (-0.15, 0.15)]
    table, floor = Body(cuboid(1, 0.7, 0.03), "", (0, 0, -0.03)), Body(cuboid(1.3, 0.9, 0.1), "", (0, 0, -0.4))
    lamp = Body(cuboid(0.06, 0.06, 0.2), "", (0.62, 0.3, 0.05))
    camera = Kinect(looking_at((0, 0, 0), 1.3, *np.radians([50, -90])))
    rgbd = camera.shoot([*cartons, table, floor, lamp], np.random.default_rng(0))
    found = baseline_labels(rgbd) > 0
    assert (rgbd.labels[found] > 0).mean() > 0.95 and found[rgbd.labels > 0].mean() > 0.8
    from_depth, from_cloud = clusters_in_depth(rgbd), clusters_in_cloud(rgbd.frame().points)
    assert len(from_depth) == 2 and list(map(len, from_cloud)) == pytest.approx(list(map(len, from_depth)), rel=0.05)


def test_on_a_real_table_the_baseline_clusters_little_but_the_five_objects(data):
    folder = DepthFolder(data / "rooms/video")
    for rgbd in map(folder.rgbd, folder.names[::20]):
        clusters = clusters_in_depth(rgbd, fitted_crop(Segmenter().segment(rgbd.frame()).objects))
        assert 5 <= len(clusters) <= 8 and max(np.ptp(points, axis=0).max() for points in clusters) < 0.35


def test_a_clear_thing_which_has_no_points_does_not_set_the_crop():
    clear = ObjectCloud(np.zeros((0, 3)), crop=np.zeros((8, 8, 3), np.uint8), mask=np.ones((8, 8), bool))
    assert fitted_crop([clear, ObjectCloud(np.full((60, 3), 0.7))]) == pytest.approx(0.8)


@pytest.mark.parametrize("points", [np.zeros((9, 3)), np.outer(np.linspace(0.5, 1, 50), [0, 0, 1])])
def test_without_a_plane_the_baseline_finds_nothing(points):
    assert clusters_in_cloud(points) == []


def test_the_benchmark_sets_like_against_like_and_reports_the_worst_recording(tmp_path):
    folders = [tmp_path / "three", tmp_path / "two"]
    write_depth_folder(folders[0], lineup())
    write_depth_folder(folders[1], lineup("mug", "box"))
    result = ortho_json("benchmark", *folders)
    recordings = [result["recordings"][str(folder)] for folder in folders]
    assert [(each["frames"], each["objects_per_frame"]) for each in recordings] == [(3, 3), (3, 2)]
    stages = [f"{stage}_{source}" for source in ("depth", "cloud") for stage in ("segment", "pipeline")]
    assert result["worst"] == pytest.approx(
        {
            f"{stage}_speedup": min(each[f"baseline_{stage}_ms"] / each[f"{stage}_ms"] for each in recordings)
            for stage in stages
        }
    )
    assert all(each["tracking_depth_ms"] > 0 for each in recordings)
    assert "one recording" in refusal("benchmark", "--live", "depth", *folders)
