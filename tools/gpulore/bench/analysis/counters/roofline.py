"""The roofline plot: each kernel's FLOP rate over its intensity, under the chip's peaks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gpulore.bench.analysis.counters.summary import CounterSummary, Total
from gpulore.support.report import Axis, Plot, Series
from gpulore.support.units import scaled

NAMED = 3
"""How many kernels the legend names."""
_SAME_ROOF = 1.2  # peaks closer than this ratio would hide each other, so they share a line
_MARGIN = 2
_TERA = 1e12


def roofline(
    reports: Sequence[CounterSummary], groups: Sequence[Mapping[str, Total]], short: Mapping[str, str]
) -> Plot | None:
    """Plot ``groups``, each report's totals by kernel name. None if no kernel has both FLOPs and bytes."""
    dots = [series for series in _dots(reports, groups, short) if series.points]
    if not dots:
        return None
    known = next((report for report in reports if report.peak_dram_bytes_per_second), reports[0])
    bandwidth, peaks = known.peak_dram_bytes_per_second, known.peak_flops_per_second
    used = {name for report in reports for name in _main_precisions(report)}
    points = [point for series in dots for point in series.points]
    roofs = _roofs(points, bandwidth, {name: peak for name, peak in peaks.items() if name in used})
    unknown = sorted(used - peaks.keys()) + ([] if bandwidth else ["DRAM"])
    title = "Roofline" + (f" (the report has no peak for {', '.join(unknown)})" if unknown else "")
    x, y = Axis("FLOP per byte of DRAM traffic", log=True), Axis("TFLOP/s", log=True)
    return Plot(title, x, y, [*dots, *roofs])


def _roofs(
    points: Sequence[tuple[float, float]], bandwidth: float | None, peaks: Mapping[str, float]
) -> list[Series]:
    """A sloping line for DRAM bandwidth, and a flat line for each precision, starting where they meet."""
    ridges = {name: peak / bandwidth for name, peak in peaks.items()} if bandwidth else {}
    spread = [*(x for x, _ in points), *ridges.values()]
    left, right = min(spread) / _MARGIN, max(spread) * _MARGIN
    roofs = []
    if bandwidth:
        end = max([*ridges.values(), *(y * _TERA / bandwidth for _, y in points)])
        slope = [(x, x * bandwidth / _TERA) for x in (min(left, end / _MARGIN), end)]
        roofs.append(Series(f"DRAM peak, {scaled(bandwidth, 'B/s')}", slope, "line"))
    for names in _alike(peaks):
        flat = [(x, peaks[names[0]] / _TERA) for x in (ridges.get(names[0], left), right)]
        figures = " and ".join(dict.fromkeys(scaled(peaks[name], "FLOP/s") for name in names))
        roofs.append(Series(f"{', '.join(names)} peak, {figures}", flat, "line"))
    return roofs


def _alike(peaks: Mapping[str, float]) -> list[list[str]]:
    """The precisions, highest peak first, in groups that share a roof."""
    groups: list[list[str]] = []
    for name in sorted(peaks, key=lambda name: -peaks[name]):
        if not groups or peaks[groups[-1][0]] > peaks[name] * _SAME_ROOF:
            groups.append([])
        groups[-1].append(name)
    return groups


def _dots(
    reports: Sequence[CounterSummary], groups: Sequence[Mapping[str, Total]], short: Mapping[str, str]
) -> list[Series]:
    if len(reports) > 1:
        named = [(report.source, list(group.values())) for report, group in zip(reports, groups, strict=True)]
    else:
        kernels = list(groups[0].items())
        named = [(short[name], [figures]) for name, figures in kernels[:NAMED]]
        named.append(("other kernels", [figures for _, figures in kernels[NAMED:]]))
    return [
        Series(
            name,
            [
                (figures.arithmetic_intensity, figures.flops_per_second / _TERA)
                for figures in kernels
                if figures.arithmetic_intensity and figures.flops_per_second
            ],
            "dots",
        )
        for name, kernels in named
    ]


def _main_precisions(report: CounterSummary) -> set[str]:
    """The precision that does most of each kernel's work."""
    counts = (kernel.flops_by_precision for kernel in report.kernels if kernel.flops)
    return {max(flops, key=lambda name: flops[name] or 0) for flops in counts if flops}
