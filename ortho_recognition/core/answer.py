"""What the robot says when asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

NAMING_CONFIDENCE = 0.5
NAMING_LEAD = 1.9  # times the next name's probability: between two look-alikes, unknown beats a coin toss
SURE_CONFIDENCE = 0.8  # under this a name is doubted
RANKING_LENGTH = 10


@dataclass(frozen=True)
class Answer:
    """
    Attributes:
        category: None for unknown.
        confidence: The probability that the best-ranked category is right.
        ranking: The likeliest categories with their probabilities, best first. What they leave of 1 is the
            probability of something never taught.
    """

    category: str | None = None
    confidence: float = 0.0
    ranking: list[tuple[str, float]] = field(default_factory=list)

    @classmethod
    def from_scores(cls, scores: Mapping[str, float]) -> "Answer":
        ranking = sorted(((name, float(score)) for name, score in scores.items()), key=lambda item: (-item[1], item[0]))
        if not ranking:
            return cls()
        best, confidence = ranking[0]
        is_named = confidence >= max([NAMING_CONFIDENCE, *(NAMING_LEAD * score for _, score in ranking[1:2])])
        return cls(best if is_named else None, confidence, ranking[:RANKING_LENGTH])

    @property
    def is_sure(self) -> bool:
        return self.category is not None and self.confidence >= SURE_CONFIDENCE

    @property
    def best_guess(self) -> str | None:
        """The best-ranked category, however doubtful."""
        return self.ranking[0][0] if self.ranking else None
