"""Input past a limit is refused before it can take memory."""

import json
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from helpers import shoot

from ortho_recognition import OrthoError, Segmenter
from ortho_recognition.core.mesh import cuboid
from ortho_recognition.simulation.kinect import Body, Kinect, looking_at

BILLION = 10**9
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {}\nDATA {}\n"
PLY = "ply\nformat {} 1.0\nelement vertex {}\nproperty float x\nproperty float y\nproperty float z\n"
FACES = f"element face {BILLION}\nproperty list uchar int vertex_indices\nend_header\n"


def png(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def glb():
    accessor = {"componentType": 5126, "count": BILLION, "type": "VEC3"}
    content = {"asset": {"version": "2.0"}, "accessors": [accessor], "bufferViews": [], "buffers": []}
    text = json.dumps(content | {"meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]}).encode()
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def npy():
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({BILLION}, 3)}}".ljust(117) + "\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode()


# A number stands for a file of that many bytes.
CLAIMS = {
    "ascii.pcd": (PCD.format(BILLION, "ascii"), "may have"),
    "binary.pcd": (PCD.format(15_000_000, "binary"), "cut short"),
    "packed.pcd": (PCD.format(15_000_000, "binary_compressed").encode() + struct.pack("<II", 0, 180_000_000), "short"),
    "points.ply": (PLY.format("binary_little_endian", BILLION) + "end_header\n", "may have"),
    "faces.ply": (PLY.format("binary_little_endian", 1) + FACES + "\0" * 12 + "\3" + "\0" * 12, "length"),
    "text.ply": (PLY.format("ascii", 3) + FACES + "0 0 1\n0 1 0\n1 0 0\n3 0 1 2\n", "cut short"),
    "a.off": (f"OFF\n{BILLION} {BILLION} 0\n0 0 1\n", "may have"),
    "faces.off": (f"OFF\n3 {BILLION} 0\n0 0 1\n0 1 0\n1 0 0\n3 0 1 2\n", "cut short"),
    "a.stl": (bytes(80) + struct.pack("<I", BILLION) + bytes(50), "cut short"),
    "a.glb": (glb(), "may have"),
    "a.npy": (npy(), "greater than file size"),
    "large.pcd": (2**30 + 1, "over the limit"),
    "large.obj": (2**30 + 1, "over the limit"),
    "large.png": (2**30 + 1, "over the limit"),
    "a.png": (png(5000), "may have"),
    "b.png": (png(40_000), "exceeds limit"),
}

UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
import trimesh
from ortho_recognition import OrthoError
from ortho_recognition.io.files.geometry import read_geometry
from ortho_recognition.io.messages.images import read_image
cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (100 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
refusals = {}
for file in Path(sys.argv[1]).iterdir():
    try:
        (read_image if file.suffix == ".png" else read_geometry)(file)
    except OrthoError as error:
        refusals[file.name] = str(error)
print(json.dumps(refusals))
"""


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    for name, (content, _) in CLAIMS.items():
        with (folder / name).open("wb") as file:
            if isinstance(content, int):
                file.truncate(content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
    return json.loads(subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, folder], timeout=120))


@pytest.mark.parametrize("name", CLAIMS)
def test_a_file_that_claims_too_much_is_refused_within_100_mb(name, refusals):
    assert CLAIMS[name][1] in refusals[name]


def test_too_many_objects_are_refused_rather_than_left_out():
    block, camera = cuboid(0.04, 0.04, 0.05), Kinect(looking_at((0, 0, 0), 1.25, 1.3, -np.pi / 2))
    places = [(0.09 * (x - 5.5), 0.09 * (y - 4), 0) for x in range(12) for y in range(9)]
    rng = np.random.default_rng(0)
    bodies = [Body(block.painted(rng.integers(0, 255, 3)), "block", place) for place in places]
    assert len(Segmenter().segment(shoot(bodies[:90], camera).frame()).objects) == 90
    with pytest.raises(OrthoError, match="may have 100 objects, and this one has 108"):
        Segmenter().segment(shoot(bodies, camera).frame())
