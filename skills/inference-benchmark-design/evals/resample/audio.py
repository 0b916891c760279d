"""Resamples a clip. The server calls it for each request."""

from functools import cache

import numpy as np


@cache
def _filters(size):
    offsets = np.subtract.outer(np.arange(size // 2) * 2.0, np.arange(size))
    return (np.sinc(offsets / 2) * np.i0(8 * np.sqrt(1 - (offsets / size) ** 2))).astype(np.float32)


def clip():
    return np.random.randn(1024).astype(np.float32)


def old(samples):
    return np.clip(_filters(len(samples)) @ samples / 1000, -1, 1)


def new(samples):
    out = np.dot(_filters(len(samples)), samples)
    out /= 1000
    return out.clip(-1, 1, out=out)
