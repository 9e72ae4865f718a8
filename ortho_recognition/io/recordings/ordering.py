"""The order in which a recording's numbered files were written."""

import re


def in_counting_order(name: object) -> str:
    """A sort key that puts 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))
