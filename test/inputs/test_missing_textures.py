import pytest
from PIL import Image

from ortho_recognition.io.files.geometry import read_geometry

OBJ = "mtllib a.mtl\nusemtl skin\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n"


@pytest.mark.parametrize(("name", "content"), [("skin.png", None), ("skin.png", "no picture"), ("a.mtl", None)])
def test_a_mesh_that_loses_its_colours_says_so(name, content, tmp_path, capsys):
    (tmp_path / "a.obj").write_text(OBJ)
    (tmp_path / "a.mtl").write_text("newmtl skin\nmap_Kd skin.png\n")
    Image.new("RGB", (8, 8), (200, 0, 0)).save(tmp_path / "skin.png")
    assert read_geometry(tmp_path / "a.obj").colors[0].tolist() == [200, 0, 0] and not capsys.readouterr().err
    (tmp_path / name).unlink()
    if content:
        (tmp_path / name).write_text(content)
    assert read_geometry(tmp_path / "a.obj").colors is None and f"its '{name}' is missing" in capsys.readouterr().err
