"""The 16 distances that the autoencoder paper takes from Cha's survey (2007), between all pairs of rows.

Cha defines them on probability densities. Euclidean, Manhattan, Gower, cosine, Dice, Canberra and Sorensen extend
to signed vectors through absolute values. The other nine get each vector as a density over its positive and its
negative parts.
"""

import numpy as np
from scipy.spatial.distance import cdist

from ortho_recognition.core.arrays import Array, unit
from ortho_recognition.core.errors import unknown_choice
from ortho_recognition.runtime.compiled import compiled

ON_VECTORS = ("euclidean", "manhattan", "gower", "cosine", "dice", "canberra", "sorensen")
ON_DENSITIES = (
    "kl_divergence", "symmetric_kl", "motyka", "divergence", "intersection", "bhattacharyya", "pearson", "neyman",
    "chi_squared",
)  # fmt: skip
DISTANCES = ON_VECTORS + ON_DENSITIES
SMOOTHING = 0.1  # share of a density that is spread evenly, which keeps ratios and logarithms finite


def as_densities(vectors: Array) -> Array:
    parts = np.hstack([np.maximum(vectors, 0), np.maximum(-vectors, 0)]).astype(float) + 1e-12
    return (1 - SMOOTHING) * parts / parts.sum(axis=1, keepdims=True) + SMOOTHING / parts.shape[1]


def pairwise(name: str, queries: Array, stored: Array) -> Array:
    """(len(queries), len(stored)); smaller is more alike."""
    if name in ON_VECTORS:
        return _between_vectors(name, queries, stored)
    if name in ON_DENSITIES:
        return _between_densities(name, as_densities(queries), as_densities(stored))
    raise unknown_choice("distance", name, DISTANCES)


def _between_vectors(name: str, p: Array, q: Array) -> Array:
    if name == "cosine":
        return np.maximum(1 - unit(p) @ q.T / np.sqrt(np.einsum("nd,nd->n", q, q) + 1e-24), 0)
    if name in ("euclidean", "dice"):
        lengths = np.einsum("nd,nd->n", p, p)[:, None] + np.einsum("nd,nd->n", q, q)
        squared = np.maximum(lengths - 2 * p @ q.T, 0)
        return np.sqrt(squared) if name == "euclidean" else squared / (lengths + 1e-24)
    if name == "canberra":
        return np.asarray(cdist(p, q, "canberra"))
    manhattan = np.asarray(cdist(p, q, "cityblock"))
    if name == "sorensen":
        return manhattan / (np.abs(p).sum(axis=1)[:, None] + np.abs(q).sum(axis=1) + 1e-24)
    return manhattan / p.shape[1] if name == "gower" else manhattan


def _between_densities(name: str, p: Array, q: Array) -> Array:
    match name:
        case "kl_divergence":
            return (p * np.log(p)).sum(axis=1)[:, None] - p @ np.log(q).T
        case "symmetric_kl":
            return _between_densities("kl_divergence", p, q) + _between_densities("kl_divergence", q, p).T
        case "bhattacharyya":
            return -np.log(np.sqrt(p) @ np.sqrt(q).T)
        case "pearson":
            return (p * p) @ (1 / q).T - 1
        case "neyman":
            return (1 / p) @ (q * q).T - 1
        case "intersection":
            return np.asarray(cdist(p, q, "cityblock")) / 2
        case "motyka":
            return 0.5 + np.asarray(cdist(p, q, "cityblock")) / 4
        case _:
            return _ratio_sums(p, np.ascontiguousarray(q.T), name == "divergence")


@compiled
def _ratio_sums(p: Array, q_columns: Array, squared_denominator: bool) -> Array:
    """The sum of (p - q)^2 / (p + q), or twice that of (p - q)^2 / (p + q)^2."""
    sums = np.zeros((len(p), q_columns.shape[1]))
    for i in range(len(p)):
        for k in range(p.shape[1]):
            for j in range(q_columns.shape[1]):
                total = p[i, k] + q_columns[k, j]
                sums[i, j] += (p[i, k] - q_columns[k, j]) ** 2 / (0.5 * total * total if squared_denominator else total)
    return sums
