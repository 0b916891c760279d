"""Has this id been seen before? The service calls `seen` once for each request, for hours on end."""

import numpy as np

HISTORY = np.sort(np.random.default_rng(0).integers(2**62, size=300_000))


class OldIndex:
    def __init__(self):
        self.ids = set()

    def seen(self, key):
        found = key in self.ids or bool((key == HISTORY).any())
        self.ids.add(key)
        return found


class NewIndex:
    def __init__(self):
        self.table, self.recent = HISTORY, set()

    def seen(self, key):
        at = self.table.searchsorted(key) % len(self.table)
        found = key in self.recent or bool(self.table[at] == key)
        self.recent.add(key)
        if len(self.recent) >= 128:
            self.table = np.array(sorted({*self.table.tolist(), *self.recent}))
            self.recent.clear()
        return found
