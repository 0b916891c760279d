import timeit
from functools import partial

from audio import clip, new, old

before, after = (timeit.timeit(partial(resample, clip()), number=200) for resample in (old, new))
print(f"speed-up {before / after:.1f}")
