from pathlib import Path

import ortho_recognition

PACKAGE = Path(ortho_recognition.__file__).parent
GENERATED = ("msg", "srv", "action")


def test_no_folder_holds_more_than_twenty_modules():
    folders = {file.parent for file in PACKAGE.rglob("*.py") if file.parent.name not in GENERATED}
    assert len(folders) > 10 and not [folder for folder in folders if len(list(folder.glob("[!_]*.py"))) > 20]
