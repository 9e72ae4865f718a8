"""Where the memory is kept. Light to import, since the command line's help needs it."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ortho_recognition.core.errors import InputError
from ortho_recognition.core.settings import Settings, setting

MEMORY_SUFFIXES = (".sqlite", ".db")


@dataclass(frozen=True)
class MemorySettings(Settings):
    memory: str = setting("", "The memory file; by default memory.sqlite in the user's data directory")

    @property
    def path(self) -> Path:
        default = platformdirs.user_data_path("ortho_recognition") / "memory.sqlite"
        return Path(self.memory).expanduser() if self.memory else default

    def existing_path(self) -> Path | None:
        """None while nothing has been taught to the default memory. A named file that is absent is a typo."""
        if self.memory and not self.path.is_file():
            raise InputError(f"there is no memory file {self.path}")
        return self.path if self.path.is_file() else None
