"""The serialised messages of a ROS 1, db3 or MCAP bag, whether or not its recorder finished it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags import rosbag1, rosbag2

from ortho_recognition.core.errors import InputError
from ortho_recognition.io.recordings.ordering import in_counting_order
from ortho_recognition.io.recordings.unfinished_bags import Record, salvaged_records

ROS1_ENDINGS, ROS2_ENDINGS = (".bag", ".bag.active"), (".db3", ".mcap")


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").is_file() or bool(_files_in(path))
    return path.name.lower().endswith(ROS1_ENDINGS + ROS2_ENDINGS)


def absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


class BagStorage:
    """Attributes:
    topics: The message type of each topic, by its absolute name.
    problem: Which file is cut short, or nothing.
    """

    def __init__(self, path: Path) -> None:
        self.is_ros1 = path.is_file() and path.name.lower().endswith(ROS1_ENDINGS)
        self.topics: dict[str, str] = {}
        self.problem = ""
        self._is_whole: dict[Path, bool] = {}
        self._add(path)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for path, is_whole in self._is_whole.items():
            for record in self._indexed_records(path, topics) if is_whole else salvaged_records(path):
                if absolute(record.topic) in topics:
                    yield record._replace(topic=absolute(record.topic))

    def _add(self, path: Path) -> None:
        try:
            with self._opened(path) as reader:
                self.topics |= {absolute(connection.topic): connection.msgtype for connection in reader.connections}
            self._is_whole[path] = True
        except InputError:
            if path.is_dir() and (files := _files_in(path)):
                for file in files:
                    self._add(file)
                return
            self.topics |= {absolute(record.topic): record.kind for record in salvaged_records(path)}
            if not self.topics:
                raise
            self._is_whole[path] = False
            self.problem = f"cannot read the bag {path} to its end: it is cut short"

    def _indexed_records(self, path: Path, topics: Collection[str]) -> Iterator[Record]:
        with self._opened(path) as reader:
            if wanted := [connection for connection in reader.connections if absolute(connection.topic) in topics]:
                for connection, nanoseconds, data in reader.messages(wanted):
                    yield Record(connection.topic, connection.msgtype, nanoseconds, data)

    @contextmanager
    def _opened(self, path: Path) -> Iterator[rosbag1.Reader | rosbag2.Reader]:
        try:
            with rosbag1.Reader(path) if self.is_ros1 else rosbag2.Reader(path) as reader:
                yield reader
        except Exception as error:  # a damaged bag fails in SQLite, YAML, a decompressor or a struct
            raise InputError(f"cannot read the bag {path}: {error or type(error).__name__}") from error


def _files_in(folder: Path) -> list[Path]:
    files = (file for file in folder.iterdir() if file.suffix in ROS2_ENDINGS and not file.name.startswith("."))
    return sorted(filter(Path.is_file, files), key=in_counting_order)
