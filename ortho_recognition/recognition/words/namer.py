"""From SigLIP's vectors to suggested names, and to the objects that free words describe."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from ortho_recognition.core.arrays import Array, softmax
from ortho_recognition.core.category import category_key, category_name
from ortho_recognition.core.cloud import MIN_POINTS, ObjectCloud
from ortho_recognition.core.errors import InputError
from ortho_recognition.recognition.model_settings import ModelSettings
from ortho_recognition.recognition.words.nouns import head_noun, household_nouns, phrases, read_nouns
from ortho_recognition.recognition.words.siglip import Siglip, local_files
from ortho_recognition.recognition.words.towers import WIDTH

Suggestions = list[tuple[str, float]]
SUGGESTIONS = 3
LEAST_PROBABILITY = 0.005  # of any suggestion but the first
PROMPT = "a photo of a {}"
SHARPNESS = 100.0  # from a cosine to a logit
OWN_FAVOUR = 5.0  # how much likelier than a household noun one of the user's is, before looking
# An object fits words by their lead over the rival nouns, plus this share of their lead over the average noun.
AVERAGE_SHARE = 1 / 3
LEAST_FIT = -1.9
LEAST_COLOR_GAIN = -1.5  # of "red mug" over "mug"
SEEN_SHARE = 0.85  # of an object's length, in a usual view
LENGTH_SPREAD = 0.35  # of the logarithm of a length about its noun's: Student's t, with three degrees of freedom
REMEMBERED = 256  # pictures, and phrases


def has_picture(cloud: ObjectCloud) -> bool:
    return cloud.mask is not None and bool(cloud.mask.any())


class Look(NamedTuple):
    """SigLIP's vector for a view, and the object's length in metres, or NaN."""

    vector: Array
    length: float


class _Table(NamedTuple):
    """`lengths` is NaN but for household nouns. `kind_of` is the row that each is a kind of, or else its own."""

    names: list[str]
    keys: Array
    vectors: Array
    favour: Array
    lengths: Array
    kind_of: Array

    def logits(self, look: Look) -> tuple[Array, Array, float]:
        """Each name's by the picture; what it loses by the object's length; and the loss of words without a length.

        That is the likely nouns' loss, so that having no length is neither a help nor a hindrance.
        """
        pictured = SHARPNESS * (self.vectors @ look.vector)
        losses = 2 * np.log1p(np.square(np.log(look.length / (SEEN_SHARE * self.lengths)) / LENGTH_SPREAD) / 3)
        known = np.isfinite(losses)
        usual = float(softmax((pictured - losses)[known]) @ losses[known]) if known.any() else 0.0
        return pictured, np.where(known, losses, usual), usual


class Namer:
    """`look`, `read` and `read_name` run a network. `ranked` and `fitting` are quick, and use what has been read."""

    def __init__(self, settings: ModelSettings, kind: type[Siglip] = Siglip) -> None:
        self._settings, self._kind = settings, kind
        self._own = read_nouns(Path(settings.nouns).expanduser()) if settings.nouns else []
        self._names: dict[str, Array] = {}
        self._phrases: dict[str, Array] = {}
        self._pictures: dict[bytes, Array] = {}
        self._tables: dict[tuple[str, ...], _Table] = {}

    @cached_property
    def model(self) -> Siglip:
        """Refuses until the model has been fetched."""
        return self._kind(*local_files(self._settings.weights_folder))

    @property
    def household(self) -> list[str]:
        return list(household_nouns())

    def suggest(
        self, cloud: ObjectCloud, categories: Sequence[str] = (), rejected: Collection[str] = ()
    ) -> Suggestions:
        for name in self.unread(categories):
            self.read_name(name)
        return self.ranked(self.look(cloud), categories, rejected) if has_picture(cloud) else []

    def match(self, words: str, clouds: Sequence[ObjectCloud]) -> list[tuple[int, float]]:
        self.read(category_name(words))
        return self.fitting(words, {i: self.look(cloud) for i, cloud in enumerate(clouds) if has_picture(cloud)})

    def look(self, cloud: ObjectCloud) -> Look:
        assert cloud.crop is not None and cloud.mask is not None
        if (vector := self._pictures.get(cloud.digest)) is None:
            vector = self.model.picture(cloud.crop, cloud.mask)
            self._pictures = dict([*self._pictures.items(), (cloud.digest, vector)][-REMEMBERED:])
        return Look(vector, _length(cloud))

    def unread(self, categories: Iterable[str] = ()) -> list[str]:
        return [name for name in (*self.household, *self._own, *categories) if name not in self._names]

    def knows_household(self) -> bool:
        return all(name in self._names for name in self.household)

    def read_name(self, name: str) -> None:
        """Its vector is kept on disk."""
        prompt = PROMPT.format(category_key(name))
        folder = platformdirs.user_cache_path("ortho_recognition") / "words" / self.model.version
        file, stored = folder / hashlib.sha256(prompt.encode()).hexdigest()[:32], b""
        with suppress(OSError):
            stored = file.read_bytes()
        if len(stored) != 4 * WIDTH:
            stored = self.model.text(category_key(name), PROMPT).astype(np.float32).tobytes()
            with suppress(OSError):  # a read-only home only makes each start slower
                folder.mkdir(parents=True, exist_ok=True)
                file.write_bytes(stored)
        self._names[name] = np.frombuffer(stored, np.float32)

    def has_read(self, words: str) -> bool:
        return self.knows_household() and all(phrase in self._phrases for phrase in phrases(words))

    def read(self, words: str) -> None:
        """Get ready for `fitting`."""
        for name in self.household:
            if name not in self._names:
                self.read_name(name)
        for phrase in phrases(words):
            if (vector := self._phrases.get(phrase, self._names.get(phrase))) is None:
                vector = self.model.text(phrase, PROMPT)
            others = [item for item in self._phrases.items() if item[0] != phrase]
            self._phrases = dict([*others, (phrase, vector)][-REMEMBERED:])

    def ranked(self, look: Look, categories: Sequence[str] = (), rejected: Collection[str] = ()) -> Suggestions:
        """After the likeliest name, a general one such as 'box' also counts its kinds that are not offered."""
        table = self._table((*self.household, *self._own, *categories))
        is_open = ~np.isin(table.keys, [category_key(name) for name in rejected]) & table.vectors.any(axis=1)
        pictured, losses, _ = table.logits(look)
        shares = softmax(np.where(is_open, pictured - losses + table.favour, -np.inf))
        rows, chosen = np.arange(len(shares)), Suggestions()
        for _ in range(SUGGESTIONS):
            counted_for = np.where(is_open[table.kind_of] & bool(chosen), table.kind_of, rows)
            totals = np.bincount(counted_for, shares, len(shares))
            best = int(totals.argmax())
            chosen.append((table.names[best], float(totals[best])))
            shares[counted_for == best], is_open[best] = 0, False
        first, *others = sorted(chosen, key=lambda item: -item[1])
        return [first, *(each for each in others if each[1] >= LEAST_PROBABILITY)]

    def fitting(self, words: str, looks: Mapping[int, Look]) -> list[tuple[int, float]]:
        """The keys of the pictures that fit the words, best first, each with a score between 0.5 and 1.

        The household nouns are the words' rivals, but for their own kinds and what they are a kind of.
        """
        asked, table = phrases(words), self._table(tuple(self.household))
        readings = np.array([self._phrases[phrase] for phrase in asked])
        if not readings.any(axis=1).all():  # a colour before an unreadable word would fit anything of that colour
            raise InputError(f"the word model reads English, and can make nothing of '{words}'")
        is_kind = table.keys[table.kind_of] == asked[-1]
        is_rival = ~is_kind & ~np.isin(table.keys, [*asked, head_noun(asked[-1])])
        fits = {}
        for key, look in looks.items():
            pictured, losses, usual = table.logits(look)
            nouns, own = pictured - losses, SHARPNESS * (readings @ look.vector)
            best = max([own.max() - next(iter(losses[table.keys == asked[-1]]), usual), *nouns[is_kind]])
            fit = best - np.logaddexp.reduce(nouns[is_rival]) + AVERAGE_SHARE * (best - pictured.mean()) - LEAST_FIT
            fits[key] = min(fit, own[0] - own[1] - LEAST_COLOR_GAIN) if len(own) > 1 else fit
        order = sorted(fits, key=lambda key: -fits[key])
        return [(key, float(1 / (1 + np.exp(-fits[key])))) for key in order if fits[key] > 0]

    def _table(self, wanted: tuple[str, ...]) -> _Table:
        """Of those that have been read. Of two spellings, the later counts."""
        read = tuple(name for name in wanted if name in self._names)
        if (table := self._tables.get(read)) is None:
            spellings, own = {category_key(name): name for name in read}, set(map(category_key, self._own))
            rows = {key: row for row, key in enumerate(spellings)}
            table = _Table(
                list(spellings.values()),
                np.array(list(spellings)),
                np.array([self._names[name] for name in spellings.values()]),
                np.log(OWN_FAVOUR) * np.array([key in own for key in spellings]),
                np.array([household_nouns().get(key, np.nan) for key in spellings]),
                np.array([rows.get(head_noun(key), row) for key, row in rows.items()]),
            )
            self._tables = dict([*self._tables.items(), (read, table)][-2:])
        return table


def _length(cloud: ObjectCloud) -> float:
    """The longest extent along the points' principal axes, without strays."""
    if not cloud.metric or len(cloud.points) < MIN_POINTS:
        return np.nan
    centred = cloud.points.astype(float) - cloud.points.mean(axis=0)
    ends = np.percentile(centred @ np.linalg.eigh(centred.T @ centred)[1], [1, 99], axis=0)
    return float(np.ptp(ends, axis=0).max()) or np.nan
