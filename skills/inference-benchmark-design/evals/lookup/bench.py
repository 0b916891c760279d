import random
import statistics
import time

from index import NewIndex, OldIndex

medians = []
for index in (OldIndex(), NewIndex()):
    samples = []
    for _ in range(110):
        key = random.getrandbits(62)
        start = time.perf_counter()
        index.seen(key)
        samples.append(time.perf_counter() - start)
    medians.append(statistics.median(samples[10:]))
print(f"speed-up {medians[0] / medians[1]:.1f}")
