"""A small decoder with random weights: the decode rate, beside a rate that includes the first token."""

from __future__ import annotations

from statistics import median
from typing import TYPE_CHECKING

from gpulore.bench.probe.check import BaseSamples, Check, Judgement, NonEmpty, Times
from gpulore.bench.probe.verdict import by_size
from gpulore.support.guide import GuideClaim
from gpulore.support.report import Axis, Chart, Plot, Series
from gpulore.support.units import duration, percent

if TYPE_CHECKING:
    from gpulore.bench.probe.rig import Rig

LEAST_ERROR = 0.1
OUTPUTS = (8, 16, 32, 50)


class Samples(BaseSamples, frozen=True, kw_only=True):
    width: int | None = None
    layers: int | None = None
    prompts: NonEmpty[int]
    outputs: NonEmpty[int]
    tokens_us: NonEmpty[NonEmpty[Times]]
    """For each prompt and each run, the time of each token."""


def measure(rig: Rig) -> Samples:
    from gpulore.bench.probe.decoder import Decoder

    if not rig.device.is_gpu:
        width, layers, prompts = 128, 2, (16, 128, 1024)
    elif rig.device.memory_bytes < 16 * 2**30:
        width, layers, prompts = 1024, 8, (128, 1024, 4096)
    else:
        width, layers, prompts = 2048, 8, (128, 2048, 8192)
    decoder = Decoder(rig, width, layers, prompts[-1] + OUTPUTS[-1])
    tokens = []
    for prompt in prompts:
        rig.host(decoder.steps(prompt, OUTPUTS[0]))
        tokens.append([rig.host(decoder.steps(prompt, OUTPUTS[-1])) for _ in range(rig.effort(3, 1))])
    return Samples(width=width, layers=layers, prompts=prompts, outputs=OUTPUTS, tokens_us=tokens)


def _shortfall(runs: NonEmpty[Times], output: int) -> float:
    """How far tokens ÷ total time lies below the decode rate, had generation stopped at ``output``."""
    return median(1 - (output / sum(run[:output])) / ((output - 1) / sum(run[1:output])) for run in runs)


def judge(samples: Samples) -> Judgement:
    prompts, outputs, tokens = samples.prompts, samples.outputs, samples.tokens_us
    worst, long_output = (_shortfall(tokens[-1], output) for output in (outputs[0], outputs[-1]))
    control = _shortfall(tokens[0], outputs[-1])
    first, later = median(run[0] for run in tokens[-1]), median(median(run[1:]) for run in tokens[-1])
    summary = (
        f"After a prompt of {prompts[-1]:,} tokens, the first token takes {duration(first)} and each later "
        f"one {duration(later)}. A rate that includes the first is off by {percent(-worst, signed=True)} "
        f"over {outputs[0]} tokens and {percent(-long_output, signed=True)} over {outputs[-1]}; after a "
        f"prompt of {prompts[0]:,}, by {percent(-control, signed=True)} over {outputs[-1]}."
    )
    figures = {
        "short_output_shortfall": worst,
        "long_output_shortfall": long_output,
        "short_prompt_shortfall": control,
    }
    return Judgement(by_size(worst, LEAST_ERROR), summary, figures)


def charts(samples: Samples) -> list[Chart]:
    series = [
        Series(
            f"prompt of {prompt:,}",
            [(output, 100 * _shortfall(runs, output)) for output in samples.outputs],
            "line+dots",
        )
        for prompt, runs in zip(samples.prompts, samples.tokens_us, strict=True)
    ]
    x, y = Axis("tokens generated"), Axis("% below the decode rate", zero=True)
    return [Plot("A token rate that includes the first token", x, y, series)]


CHECK = Check(
    question="How far off is a token rate that includes the first token?",
    claim="After a long prompt, a rate over 8 tokens that includes the first is 10% or more below the "
    "decode rate.",
    advice="Report time to first token and decode rate apart, as `gpulore.time_generation` does.",
    basis=GuideClaim.GEN_TWO_PHASES,
    samples_type=Samples,
    measure=measure,
    judge=judge,
    charts=charts,
    on_cpu=True,
)
