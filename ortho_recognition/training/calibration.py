"""Fit what `fusion` decides by, and write the sample views to which every other model fits its unknown rule."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ortho_recognition.core.arrays import Array
from ortho_recognition.core.cloud import ObjectCloud
from ortho_recognition.datasets.scene_objects import KnownView
from ortho_recognition.recognition.encoders import looks
from ortho_recognition.recognition.encoders.fusion import COLOR, IS_METRIC, PARTS, PICTURE, FusionEncoder
from ortho_recognition.recognition.fusion_weights import FUSION_FILE, FusionWeights
from ortho_recognition.recognition.learners.match_rule import BASES
from ortho_recognition.recognition.learners.part_distances import bases, distances_to
from ortho_recognition.recognition.unknown_rule import SAMPLE_VIEWS, write_sample_views
from ortho_recognition.simulation.samples import generated_samples
from ortho_recognition.training.episodes import INPUTS, Pool, episodes, in_other_sizes
from ortho_recognition.training.fitting_views import Sources, fitting_views
from ortho_recognition.training.match_fitting import cases_of, fit_rule

NUISANCES = 160
GENERATED = ("generated", "plain")
# The share of episodes with lessons from one pool and questions from another.
EPISODE_SHARES = {
    ("generated", "generated"): 0.2,
    ("plain", "plain"): 0.16,
    ("scans", "scans"): 0.24,
    ("imported", "scans"): 0.08,
    ("real", "real"): 0.19,
    ("photos", "photos"): 0.06,
    ("cad", "cad"): 0.07,
}
MISTAKEN_TWINS = 0.015  # share of pairs of different objects of one kind that pass for the same object
SAMPLE_OBJECTS, SAMPLE_POINTS, SAMPLE_SIDE = 8, 400, 28


def calibrate(sources: Sources, generated: int, episode_count: int, seed: int, folder: Path) -> None:
    rng = np.random.default_rng(seed)
    encoder = FusionEncoder(None, np.zeros((1, looks.PICTURE_LENGTH), np.float32))
    views = fitting_views(sources, generated, rng)
    encoded = {name: encoded_pool(each, encoder, rng) for name, each in views.items()}
    fit_fusion(encoded, episode_count, seed).write(folder / FUSION_FILE)
    categories, clouds = zip(*generated_samples(min(generated, SAMPLE_OBJECTS), 1, rng), strict=True)
    labels = np.unique(categories, return_inverse=True)[1]
    write_sample_views(labels, [_shrunk(cloud, rng) for cloud in clouds], folder / SAMPLE_VIEWS)


def encoded_pool(views: list[KnownView], encoder: FusionEncoder, rng: Generator) -> tuple[Pool, Array | None]:
    """The views' features, and the scatter of each object's picture features about their own mean."""
    clouds = [view.cloud for view in views if view.cloud]
    kinds, objects = (np.unique(names, return_inverse=True)[1] for names in list(zip(*views, strict=True))[1:3])
    features = np.concatenate([encoder.encode([cloud]) for cloud in tqdm(clouds, "encoding", disable=None)])
    without_up = features.copy()
    if features[0, IS_METRIC]:
        without_up = encoder.encode([ObjectCloud(cloud.points) for cloud in clouds])
        without_up[:, COLOR.start : PICTURE.stop] = features[:, COLOR.start : PICTURE.stop]
    pool = Pool(features, without_up, kinds, objects)
    if np.isnan(features[:, PICTURE]).any():
        return pool, None
    pictures = np.vstack([features[:, PICTURE], encoder.encode([_spoiled(cloud, rng) for cloud in clouds])[:, PICTURE]])
    owners = np.tile(objects, 2)
    offsets = pictures - np.array([pictures[owners == one].mean(axis=0) for one in range(owners.max() + 1)])[owners]
    return pool, offsets.T @ offsets / len(offsets)


def fit_fusion(encoded: dict[str, tuple[Pool, Array | None]], episode_count: int, seed: int) -> FusionWeights:
    rng, scatters = np.random.default_rng(seed), {name: each for name, (_, each) in encoded.items() if each is not None}
    pools = {}
    for name, (pool, _) in encoded.items():
        # The rule must learn what distances are on objects that the steadying has never seen.
        same_objects = ("scans", "imported") if name in ("scans", "imported") else (name,)
        others = [scatter for other, scatter in scatters.items() if other not in same_objects]
        pools[name] = _steadied(pool, _nuisances(others or list(scatters.values())))
    shares = {pair: share for pair, share in EPISODE_SHARES.items() if pair[0] in pools}
    cases = []
    for (taught, asked), share in tqdm(shares.items(), "episodes", disable=None):
        count = round(episode_count * share / sum(shares.values()))
        if taught in GENERATED:
            for resized in (in_other_sizes(pools[taught], rng) for _ in range(3)):
                cases += cases_of(episodes(resized, resized, count // 4, rng))
            count //= 4
        cases += cases_of(episodes(pools[taught], pools[asked], count, rng))
    rule = fit_rule(cases, episode_count, seed)
    # Generated twins are made to be past telling apart, so they would leave no room for one object's own views.
    solid = [pools[name] for name in ("scans", "imported", "real") if name in pools] or [pools["generated"]]
    return FusionWeights(_nuisances(list(scatters.values())), rule, _same_object_weights(solid, rng))


def _nuisances(scatters: list[Array]) -> Array:
    """Whitens the directions of most scatter, down to the level of the rest."""
    variances, directions = np.linalg.eigh(np.sum(scatters, axis=0))
    variances, directions = variances[::-1] + variances.mean(), directions[:, ::-1]
    taken = 1 - np.sqrt(variances[NUISANCES] / variances[:NUISANCES])
    return (directions[:, :NUISANCES] * np.sqrt(taken)).T.astype(np.float32)


def _steadied(pool: Pool, nuisances: Array) -> Pool:
    features, without_up = pool.features.copy(), pool.without_up.copy()
    features[:, PICTURE] = without_up[:, PICTURE] = [looks.steadied(row, nuisances) for row in features[:, PICTURE]]
    return replace(pool, features=features, without_up=without_up)


def _same_object_weights(pools: list[Pool], rng: Generator) -> Array:
    """(bases, parts). Parts count against their usual distance within one object; few twins then come under 1."""
    found: list[tuple[Array, Array, Array]] = []
    for pool in pools:
        for row in rng.permutation(len(pool.kinds))[:300]:
            rows = np.setdiff1d(np.flatnonzero(pool.kinds == pool.kinds[row]), row)[:60]
            for shown in INPUTS.values():
                query, others = shown(pool, np.array([row]))[0], shown(pool, rows)
                basis = bases(query, others, np.arange(len(rows)))
                found.append((basis, distances_to(query, others), pool.objects[rows] == pool.objects[row]))
    basis, distances, same = map(np.concatenate, zip(*found, strict=True))
    weights = np.zeros((len(BASES), len(PARTS)))
    for index in range(len(BASES)):
        own, twins = (np.nan_to_num(distances[(basis == index) & which]) for which in (same, ~same))
        usual = np.median(own, axis=0)
        weights[index] = np.divide(1, usual, where=usual > 0, out=np.zeros(len(PARTS)))
        weights[index] /= np.quantile(twins @ weights[index], MISTAKEN_TWINS)
    return weights


def _spoiled(cloud: ObjectCloud, rng: Generator) -> ObjectCloud:
    """Its picture turned, seen from farther off, and perhaps partly hidden."""
    assert cloud.crop is not None and cloud.mask is not None
    crop, mask = looks.turned(cloud.crop, cloud.mask, rng.uniform(0, 360) if rng.random() < 0.5 else 0)
    side = min(int(rng.uniform(35, 160)), len(mask))
    crop, mask = _resized(crop, mask, side)
    rows, columns = np.nonzero(mask)
    across = np.column_stack([rows, columns]) @ rng.normal(size=2)
    hidden = across > np.quantile(across, min(rng.uniform(0.6, 1.4), 1))
    mask[rows[hidden], columns[hidden]] = False
    return ObjectCloud(np.zeros((0, 3)), crop=crop, mask=mask)


def _shrunk(cloud: ObjectCloud, rng: Generator) -> ObjectCloud:
    assert cloud.colors is not None and cloud.crop is not None and cloud.mask is not None
    rows = np.sort(rng.permutation(len(cloud.points))[:SAMPLE_POINTS])
    crop, mask = _resized(cloud.crop, cloud.mask, SAMPLE_SIDE)
    return ObjectCloud(cloud.points[rows], cloud.colors[rows], cloud.up, origin=cloud.origin, crop=crop, mask=mask)


def _resized(crop: Array, mask: Array, side: int) -> tuple[Array, Array]:
    size = [max(side * length // max(mask.shape), 1) for length in mask.shape[::-1]]
    shown = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return cv2.resize(crop, size, interpolation=cv2.INTER_AREA), shown >= shown.max() / 2
