"""The objects that the robot would like to be told about, and which to ask about first."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ortho_recognition.core.answer import Answer
from ortho_recognition.recognition.words.namer import Suggestions

SHARED_LESSON = 0.5  # how much of one object's lesson is expected to carry over to another of its likely kind


class Question(NamedTuple):
    """An unknown or doubted object. `points` is how many its newest view has."""

    id: int
    answer: Answer
    points: int
    suggestions: Suggestions

    @property
    def doubt(self) -> float:
        return 1 - self.answer.confidence if self.answer.category else 1.0

    @property
    def likely_kind(self) -> str | int:
        """Its id where there is nothing to go by."""
        return self.answer.category or (self.suggestions[0][0] if self.suggestions else self.id)

    def guessed(self) -> dict[str, Any]:
        return {
            "suggestions": [name for name, _ in self.suggestions],
            "suggestion_scores": [score for _, score in self.suggestions],
        }

    def fields(self) -> dict[str, Any]:
        """As its message has them."""
        answer = {"category": self.answer.category or "", "confidence": float(self.answer.confidence)}
        return {"id": self.id, **answer, **self.guessed()}


def in_order(questions: Sequence[Question]) -> list[Question]:
    """First the one whose answer removes the most doubt, from itself and its likely kind; then the better seen."""
    doubts: dict[str | int, float] = defaultdict(float)
    for question in questions:
        doubts[question.likely_kind] += question.doubt

    def usefulness(question: Question) -> tuple[float, int, int]:
        others = doubts[question.likely_kind] - question.doubt
        return round(question.doubt * (1 + SHARED_LESSON * others), 2), question.points, -question.id

    return sorted(questions, key=usefulness, reverse=True)
