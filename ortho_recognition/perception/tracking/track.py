"""One physical object, followed from frame to frame."""

import math
import uuid
from dataclasses import dataclass, field

from ortho_recognition.core.box import Box
from ortho_recognition.perception.objects.signature import Signature
from ortho_recognition.perception.scene import Segment
from ortho_recognition.perception.tracking.box_memory import refined
from ortho_recognition.perception.tracking.shown_views import ShownViews

HIDDEN_NOISE = 0.02


@dataclass(eq=False)
class Track:
    """Times are seconds on the tracker's clock.

    Attributes:
        segment: The object in the latest frame that showed it.
        box: In the sensor's latest frame.
        signature: Its usual looks: a running mean over the frames in which it was least hidden.
        id: 0 until the track is trusted.
        uuid: Stored with its lessons, so that a correction finds them.
        last_hidden: When its place was last blocked from view, since it was last seen.
    """

    segment: Segment
    box: Box
    signature: Signature
    first_seen: float
    last_seen: float
    id: int = 0
    uuid: str = field(default_factory=lambda: str(uuid.uuid4()))
    shown: ShownViews = field(default_factory=ShownViews)
    last_hidden: float = -math.inf

    @property
    def last_known(self) -> float:
        return max(self.last_seen, self.last_hidden)

    def follow(self, segment: Segment, time: float) -> None:
        self.segment, self.box, self.last_seen = segment, refined(segment.box, self.box), time
        self.last_hidden = -math.inf
        if segment.signature.hidden < self.signature.hidden - HIDDEN_NOISE:
            self.signature = segment.signature
        elif segment.signature.hidden <= self.signature.hidden + HIDDEN_NOISE:
            self.signature = self.signature.drawn_towards(segment.signature)
