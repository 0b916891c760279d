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

    Fewer than two warm-ups ran, or the first of three or more timed runs took over 1.5× as long as each later
    one. Warm up for longer, and measure again.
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
    idle-gpu`. A run on the CPU is not held to this.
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
UNCOUNTED_REQUESTS = Rule(
    "uncounted-requests",
    FAMILY,
    "warning",
    """The file accounts for every request that was asked for.

    It does not count failures, and fewer completed than `num_prompts`. The rest failed, which flatters the
    latencies, or the data set ran out. Look for errors in the run's log.
    """,
    GuideClaim.GEN_VLLM_FAILURES,
)
UNFINISHED_RUN = Rule(
    "unfinished-run",
    FAMILY,
    "error",
    """The run reached its end.

    It was cancelled or gave up, so its figures are those of the requests that happened to finish. Measure
    again.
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
    GuideClaim.SEVERAL_READINGS,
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

    A figure that cannot be is set aside, with those that depend on it. Check that the run did its work.

    - A negative, infinite or undefined number.
    - A rate over 1.5× what its own count and time allow, or a latency over 1.5× the whole run.
    - Percentiles that are out of order, or more requests completed than the file lists.
    - A server's TPOT under 0.1 ms.
    - Over 3,000 passes through the model a second, if that means reading its weights at over 16 TB/s.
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

    It served under 90% of the offered rate, which neither random arrivals nor the last response explain. The
    latencies then depend on the run's length. Take them from a lower rate.
    """,
    GuideClaim.SERVE_OVERLOAD,
)
PREFIX_CACHE = Rule(
    "prefix-cache",
    FAMILY,
    "warning",
    """No prefix cache served the prompts.

    The server reports cached tokens, prompts share a prefix, or an earlier result has the same workload and
    seed. Switch the cache off, or give every request its own prompt.
    """,
    GuideClaim.SERVE_SAME_SEED,
)
CHUNKS_AS_TOKENS = Rule(
    "chunks-as-tokens",
    FAMILY,
    "warning",
    """Streamed chunks are not counted as tokens.

    A chunk holds 1.5 tokens or more, or the text has over 1.2× or under half the counted tokens. Take the
    counts from the server's usage report.
    """,
    GuideClaim.SERVE_COUNT_TOKENS,
)
TOKENS_NOT_RECEIVED = Rule(
    "tokens-not-received",
    FAMILY,
    "warning",
    """Rates count the tokens that arrived.

    The tool counted the tokens that it asked for, and over a sixth of them never came. The audit's rates
    count those that did; the tool's own are too high.
    """,
    GuideClaim.GEN_COUNT_MADE,
)

RULES = by_name(*(rule for rule in vars().values() if isinstance(rule, Rule)))
PRACTICES = (ONE_SITTING, WARM_UP, RECORD_BUILD, FIRST_TOKEN, OUTPUT_LENGTH, IDLE_GPU)
"""A practice that is broken is an error, and one that the file does not record is a warning."""
