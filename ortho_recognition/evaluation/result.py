"""What an experiment returns, and how it is written as JSON and as an HTML report."""

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np


@dataclass
class Result:
    """`summary` holds the headline figures, `rows` one table of detail, and `pictures` PNG or JPEG files by caption."""

    summary: dict[str, Any]
    rows: list[dict[str, Any]] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)

    def write(self, folder: Path, name: str, settings: dict[str, Any]) -> Path:
        """NAME.json and NAME.html, which needs no other file. Returns the latter."""
        folder.mkdir(parents=True, exist_ok=True)
        content = {"settings": settings, "summary": self.summary, "rows": self.rows}
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1, default=str) + "\n")
        template = jinja2.Template(Path(__file__).with_name("report.html").read_text(), autoescape=True)
        pictures = {caption: _data_url(data) for caption, data in self.pictures.items()}
        (report := folder / f"{name}.html").write_text(
            template.render(name=name, pictures=pictures, **content), "utf-8"
        )
        return report


def means(rows: Sequence[dict[str, Any]], *keys: str) -> dict[str, float]:
    return {key: float(np.mean([row[key] for row in rows])) for key in keys}


def _data_url(picture: bytes) -> str:
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
