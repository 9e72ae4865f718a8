"""How true the boxes are, on scanned objects seen from the side and from above.

python benchmarks/boxes.py FOLDER_OF_YCB_MESHES [SEED]
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from ortho_recognition import Segmenter
from ortho_recognition.core.mesh import Mesh
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at
from ortho_recognition.simulation.scenes import room

ROUND = ("tomato_soup_can", "master_chef_can", "tuna_fish_can", "bowl", "apple", "orange", "f_cups")
OTHER = ("mustard_bottle", "bleach_cleanser", "potted_meat_can", "cracker_box", "sugar_box", "wood_block", "foam_brick")
TOLERANCE = 0.012  # metres
VIEWS = 4


def main(folder: Path, seed: int) -> None:
    rng, segmenter = np.random.default_rng(seed), Segmenter()
    for view, elevation in (("side", 35), ("above", 88)):
        errors, deviations, falsely_round, missed_round = [], [], 0, 0
        for name in (*ROUND, *OTHER, "banana"):
            mesh = read_geometry(folder / f"{name}.ply")
            assert isinstance(mesh, Mesh)
            for _ in range(VIEWS):
                body = Body(mesh.standing(), name, (*rng.uniform(-0.08, 0.08, 2), 0), rng.uniform(0, 2 * np.pi))
                camera = Kinect(looking_at((0, 0, 0.05), 0.9, np.radians(elevation), -np.pi / 2))
                segments = segmenter.segment(camera.shoot([body, *room(rng)], rng).frame()).segments
                if not segments:
                    errors.append(np.inf)
                    continue
                box = max(segments, key=lambda segment: len(segment.cells)).box.moved(camera.pose)
                vertices = body.placed().vertices
                centre, sides, _ = cv2.minAreaRect(vertices[:, :2].astype(np.float32))
                size = np.array([*sorted(sides), vertices[:, 2].max()])
                errors.append(np.abs([*sorted(box.size[:2]), box.size[2]] - size).max())
                deviations += list((box.centre - (*centre, size[2] / 2)) @ box.pose[:3, :3] / box.deviation)
                falsely_round += box.round and name not in ROUND
                missed_round += not box.round and name in ROUND
                if errors[-1] > TOLERANCE or box.round != (name in ROUND):
                    print(f"  {name}: {np.round(1000 * box.size)} mm for {np.round(1000 * size)}, round {box.round}")
        print(
            f"{view}: {np.sum(np.array(errors) <= TOLERANCE)} of {len(errors)} within 12 mm on every side, "
            f"{falsely_round} falsely round, {missed_round} falsely not round, "
            f"{np.mean(np.abs(deviations) < 2):.0%} of centre errors within two deviations"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 0)
