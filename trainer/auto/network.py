"""Fits a few small networks side by side, and merges their average into one.

scikit-learn's `MLPClassifier` fits them as well, but one at a time, which makes all of training a third slower.
"""

from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from streamfilter.arrays import Bools, Floats

NETWORKS = 3
HIDDEN = (32, 16)
_BATCH, _MOST_STEPS, _MOST_EPOCHS = 512, 4000, 10
_RATE, _DECAY, _WARM_UP_STEPS = 0.01, 0.1, 50
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99
"""Adam's two betas."""


def fit_network(inputs: Floats, offsets: Floats, targets: Bools) -> tuple[Floats, ...]:
    """Layers whose output, added to `offsets`, gives the log-odds of `targets`. AdamW, with a falling rate."""
    random = np.random.default_rng(0)
    sample = inputs[:: len(inputs) // 50_000 + 1].astype(np.float64)
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 0.01
    scaled = inputs - mean.astype(np.float32)
    scaled /= spread.astype(np.float32)
    shapes = list(pairwise([inputs.shape[1], *HIDDEN, 1]))
    weights = [random.normal(0, rows**-0.5, (NETWORKS, rows, columns)).astype(np.float32) for rows, columns in shapes]
    biases = [np.zeros((NETWORKS, 1, columns), np.float32) for _, columns in shapes]
    weights[-1] *= 0.1  # start with almost no correction
    # They become views of one array, so that each step of the optimiser is a few operations in all.
    parts, decaying = [*weights, *biases], sum(matrix.size for matrix in weights)
    parameters = np.concatenate(parts, axis=None)
    pieces = np.split(parameters, np.cumsum([part.size for part in parts[:-1]]))
    parts = [piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)]
    weights, biases = parts[: len(shapes)], parts[len(shapes) :]
    first, second = np.zeros_like(parameters), np.zeros_like(parameters)
    steps = min(_MOST_STEPS, _MOST_EPOCHS * len(inputs) // _BATCH)
    for step in range(1, steps + 1):
        batch = random.integers(len(inputs), size=(NETWORKS, _BATCH))
        gradients = _gradients(weights, biases, scaled.take(batch, axis=0), offsets[batch], targets[batch])
        rate = _RATE * min(step / _WARM_UP_STEPS, 1 - step / steps)
        gradient = np.concatenate(gradients, axis=None)
        first += (1 - _MOMENTUM) * (gradient - first)
        second += (1 - _SQUARE_MOMENTUM) * (gradient * gradient - second)
        parameters -= rate * first / (np.sqrt(second / (1 - _SQUARE_MOMENTUM**step)) + 1e-8)
        parameters[:decaying] *= 1 - rate * _DECAY
    entry = np.hstack(list(weights[0])) / spread[:, None]
    layers = [
        (entry, biases[0].reshape(-1) - mean @ entry),
        (block_diag(*weights[1]), biases[1].reshape(-1)),
        (np.vstack(list(weights[2])) / NETWORKS, biases[2].mean(axis=0)),
    ]
    return tuple(np.vstack(layer).astype(np.float32) for layer in layers)


def _gradients(
    weights: list[Floats], biases: list[Floats], inputs: Floats, offsets: Floats, targets: Bools
) -> list[Floats]:
    """Of the log loss: for the weights, then for the biases."""
    layers = [inputs]
    for matrix, bias in zip(weights[:-1], biases, strict=False):
        layer: Floats = layers[-1] @ matrix
        layer += bias
        layers.append(np.maximum(layer, np.zeros_like(layer), out=layer))  # twice as fast as against a scalar
    error = (expit(layers[-1] @ weights[-1] + biases[-1] + offsets[..., None]) - targets[..., None]) / _BATCH
    for_weights, for_biases, ones = [], [], np.ones((1, _BATCH), np.float32)
    for matrix, layer in zip(weights[::-1], layers[::-1], strict=True):
        for_weights.append(layer.swapaxes(1, 2) @ error)
        for_biases.append(ones @ error)
        if layer is not inputs:
            # From a single output, the product is an outer one, for which `matmul` is slow.
            error = (np.multiply if error.shape[2] == 1 else np.matmul)(error, matrix.swapaxes(1, 2).copy())
            error *= layer > 0
    return for_weights[::-1] + for_biases[::-1]
