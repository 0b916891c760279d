"""The audit's rules. Each one's summary says what a sound result does."""

from __future__ import annotations

from gpulore.support.guide import GuideClaim
from gpulore.support.rules import Rule, by_name

FAMILY = "audit"

ONE_SITTING = Rule(
    "one-sitting",
    FAMILY,
    "error",
    """Compare within one sitting and one build.

    The results differ in device, driver or a package's version, or more than an hour lies between two of
    them. Measure every side again, back to back, or name the difference in `--vary`.
    """,
    GuideClaim.GEN_ONE_SITTING,
)
WARM_UP = Rule(
    "warm-up",
    FAMILY,
    "error",
    """Warm up two or three times.

    Fewer than two warm-ups ran, or the first timed run was far slower than the rest. Warm up for longer, and
    measure again.
    """,
    GuideClaim.GEN_WARM_UP,
)
RECORD_BUILD = Rule(
    "record-build",
    FAMILY,
    "error",
    """Record the build.

    The result names no version or commit, so nobody can repeat it. State it beside the result.
    """,
    GuideClaim.GEN_RECORD_BUILD,
)
FIRST_TOKEN = Rule(
    "first-token",
    FAMILY,
    "error",
    """Keep the first token apart from decode.

    A rate that includes the first token changes with the prompt's length. Report the two phases apart.
    """,
    GuideClaim.GEN_TWO_PHASES,
)
OUTPUT_LENGTH = Rule(
    "output-length",
    FAMILY,
    "error",
    """Generate 50 tokens or more.

    A few tokens give too few steps for a steady rate. Fix the output's length, and ignore the end-of-sequence
    token.
    """,
    GuideClaim.GEN_FIFTY_TOKENS,
)
IDLE_GPU = Rule(
    "idle-gpu",
    FAMILY,
    "error",
    """Use an idle GPU.

    Another process held the GPU. Measure on a free one. If they are the runtime's own workers, pass `--ignore
    idle-gpu`.
    """,
    GuideClaim.GEN_IDLE_GPU,
)
DIMENSION_DIFFERS = Rule(
    "dimension-differs",
    FAMILY,
    "error",
    """Only the dimension under test differs.

    A second difference could be the cause of the gain. Hold it fixed, or name it in `--vary`. A single
    difference without `--vary` only warns.
    """,
    GuideClaim.GEN_ONE_DIMENSION,
)
DIMENSION_UNKNOWN = Rule(
    "dimension-unknown",
    FAMILY,
    "warning",
    """Every compared result records its dimensions.

    One that is not recorded may differ unseen. Check it, and state it beside the result.
    """,
    GuideClaim.GEN_ONE_DIMENSION,
)
NOTHING_VARIES = Rule(
    "nothing-varies",
    FAMILY,
    "warning",
    """The dimension under test does differ.

    No two results record different values of what `--vary` names. Check that the setting took effect.
    """,
    GuideClaim.GEN_ONE_DIMENSION,
)
MIXED_TOOLS = Rule(
    "mixed-tools",
    FAMILY,
    "warning",
    """Compared results define their metrics alike.

    Tools put different work inside their timers. Time every side with one tool.
    """,
    GuideClaim.GEN_MATCH_DEFINITIONS,
)
FAILED_REQUESTS = Rule(
    "failed-requests",
    FAMILY,
    "error",
    """Every request completed.

    Latencies leave out the requests that failed. Remove the cause, and measure again.
    """,
    GuideClaim.GEN_VLLM_FAILURES,
)
NOISY_RUNS = Rule(
    "noisy-runs",
    FAMILY,
    "warning",
    """Repeated runs agree.

    The decode rate moved by more than 10% between runs. Trust no smaller difference, or measure on a quieter
    machine.
    """,
    GuideClaim.GEN_IDLE_GPU,
)
CPU_FALLBACK = Rule(
    "cpu-fallback",
    FAMILY,
    "warning",
    """Work meant for the GPU ran there.

    The result shows that some of the model ran on the CPU. Find out which part before you quote it as a GPU
    result.
    """,
    GuideClaim.GEN_NODE_FALLBACK,
)
IMPOSSIBLE_VALUE = Rule(
    "impossible-value",
    FAMILY,
    "error",
    """Every figure can be true.

    A figure that cannot be, such as a negative time, is set aside. Check that the run did its work.
    """,
    GuideClaim.GEN_FOUR_METRICS,
)
EMPTY_REQUESTS = Rule(
    "empty-requests",
    FAMILY,
    "error",
    """Every completed request made a token.

    A request without a token has no first token and no rate. Ignore the end-of-sequence token, and check that
    the prompts fit.
    """,
    GuideClaim.GEN_COUNT_MADE,
)
FEW_REQUESTS = Rule(
    "few-requests",
    FAMILY,
    "warning",
    """A percentile rests on enough requests.

    With fewer than 100 requests, p99 shows only the slowest. Send more, or quote the median.
    """,
    GuideClaim.SERVE_TAIL_SAMPLES,
)
OVERLOADED = Rule(
    "overloaded",
    FAMILY,
    "warning",
    """The server kept up with the load.

    It served fewer requests a second than were offered, so the latencies depend on the run's length. Take
    them from a lower rate.
    """,
    GuideClaim.SERVE_OVERLOAD,
)
PREFIX_CACHE = Rule(
    "prefix-cache",
    FAMILY,
    "warning",
    """No prefix cache served the prompts.

    Prompts were repeated, so the server may have skipped their prefill. Switch the cache off, or give every
    request its own prompt.
    """,
    GuideClaim.SERVE_SAME_SEED,
)
CHUNKS_AS_TOKENS = Rule(
    "chunks-as-tokens",
    FAMILY,
    "warning",
    """Streamed chunks are not counted as tokens.

    A chunk may hold several tokens. Take the counts from the server's usage report.
    """,
    GuideClaim.SERVE_COUNT_TOKENS,
)

RULES = by_name(*(rule for rule in vars().values() if isinstance(rule, Rule)))
PRACTICES = (ONE_SITTING, WARM_UP, RECORD_BUILD, FIRST_TOKEN, OUTPUT_LENGTH, IDLE_GPU)
"""A practice that is broken is an error, and one that the file does not record is a warning."""
