"""A node's state of health, on /diagnostics and, when a problem lasts, in the log."""

import re

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

LOG_AFTER = 3  # reports in a row, since much is briefly missing while nodes start


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._reports: dict[str, int] = {}

    def report(self, error: str, warnings: list[str], values: dict[str, str]) -> None:
        problems = [problem for problem in (error, *warnings) if problem]
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if error else DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message="; ".join(problems) or "ok",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
        # A problem whose figures change is still the same problem.
        kinds = {re.sub(r"\d+", "", problem): problem for problem in problems}
        self._reports = {kind: self._reports.get(kind, 0) + 1 for kind in kinds}
        for kind, count in self._reports.items():
            if count == LOG_AFTER:
                self._node.get_logger().warning(kinds[kind])
