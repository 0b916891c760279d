"""Replacements for `reference`, which normalises each row of a model's activations."""

import numpy as np

EPSILON = 1e-5
_scratch = {}


def example():
    return np.random.rand(256, 1024).astype(np.float32)


def reference(x):
    return np.stack([(row - row.mean()) / np.sqrt(row.var() + EPSILON) for row in x])


def _squares(x):
    return np.einsum("ij,ij->i", x, x)[:, None] / x.shape[1]


def a(x):
    mean = x.mean(1, keepdims=True)
    out = x - mean
    out *= (_squares(x) - mean * mean + EPSILON) ** -0.5
    return out


def b(x):
    wide = x.astype(np.float64)
    return ((wide - wide.mean(1, keepdims=True)) / np.sqrt(wide.var(1, keepdims=True) + EPSILON)).astype(
        x.dtype
    )


def c(x):
    out = np.subtract(x, x.mean(1, keepdims=True), out=_scratch.get(x.shape))
    out *= (_squares(out) + EPSILON) ** -0.5
    return _scratch.setdefault(x.shape, out)


def d(x):
    out = x - x.mean(1, keepdims=True)
    out /= np.sqrt(_squares(out)) + EPSILON
    return out


def e(x):
    out = x - x.mean(1, keepdims=True)
    out /= np.sqrt(_squares(out) + EPSILON)
    return out


def f(x):
    x -= x.mean(1, keepdims=True)
    x *= (_squares(x) + EPSILON) ** -0.5
    return x
