"""An encoder and a learner of your own. With this folder on PYTHONPATH: `ortho run --model own_model:PROFILE`."""

import numpy as np

from ortho_recognition import Answer, Learner, Model
from ortho_recognition.recognition.views.projection import three_views


class ProfileEncoder:
    """An object's top, front and side views, at eight pixels a side."""

    key = "profile 1"  # change it whenever the features change, since it names their cache

    def encode(self, clouds):
        views = np.array([three_views(cloud, 32) for cloud in clouds])
        return views.reshape(len(clouds), 3, 8, 4, 8, 4).mean(axis=(3, 5)).reshape(len(clouds), -1)


class NearestMean(Learner):
    """`self.keys` and `self.table()` always hold the lessons in force, so teaching and undoing need no code here."""

    def __init__(self, settings, unknown):
        super().__init__()
        self._unknown = unknown

    def answer(self, features):
        return [self._answer(row) if self.keys else Answer() for row in features]

    def _answer(self, row):
        lessons = {name: self.table()[[key.category == name for key in self.keys]] for name in self.counts}
        best = min(lessons, key=lambda name: np.linalg.norm(lessons[name].mean(axis=0) - row))
        return Answer.from_scores({best: self._unknown.familiarity(row, lessons[best])})


PROFILE = Model(encoder=lambda settings: ProfileEncoder())  # with the default learner
PROFILE_MEANS = Model(encoder=PROFILE.encoder, learner=NearestMean)
