import re
from pathlib import Path

from msgspec.structs import replace

from gpulore.bench.analysis.counters.blocks import counter_blocks
from gpulore.bench.analysis.counters.read import read_report
from gpulore.bench.analysis.counters.summary import summarise
from gpulore.support.report import Plot
from gpulore.support.svg import to_svg

REPORT = summarise(read_report(Path(__file__).parent / "recorded" / "precisions.raw.csv"), "report")


def roofline(**teraflops):
    """The recorded kernels, each in another of these precisions, on a chip with these peaks."""
    names = [*teraflops] * len(REPORT.kernels)
    kernels = [
        replace(kernel, flops_by_precision={name: kernel.flops})
        for kernel, name in zip(REPORT.kernels, names, strict=False)
    ]
    peaks = {name: peak * 1e12 for name, peak in teraflops.items()}
    blocks = counter_blocks([replace(REPORT, kernels=kernels, peak_flops_per_second=peaks)])
    return next(block for block in blocks if isinstance(block, Plot))


def test_roofs_that_would_hide_each_other_share_a_line_and_keep_their_figures():
    plot = roofline(a=30, b=60, c=60, d=900, e=1000)
    flat = {roof.name: roof.points[0][1] for roof in plot.series if "FLOP/s" in roof.name}
    assert flat == {
        "e, d peak, 1.00 PFLOP/s and 900 TFLOP/s": 1000,
        "b, c peak, 60.0 TFLOP/s": 60,
        "a peak, 30.0 TFLOP/s": 30,
    }


def test_twelve_entries_have_twelve_colours_and_the_kernels_their_own_symbols():
    plot = roofline(**{name: 30 * 2**power for power, name in enumerate("abcdefg")})
    samples = re.findall(r"<g transform[^>]*>(.*?)</g>", to_svg(plot))
    assert len({re.search('stroke="(#.*?)"', sample)[1] for sample in samples}) == len(plot.series) == 12
    assert len({re.search(' d="(.*?)"', sample)[1] for sample in samples[:4]}) == 4
