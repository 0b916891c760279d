"""From ncu's printed output, CSV or text, to counters in base units."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from gpulore.bench.analysis.counters.csv_form import has_csv, parse_csv
from gpulore.bench.analysis.counters.gui_form import gui_delimiter, parse_gui
from gpulore.bench.analysis.counters.model import (
    DRAM_PERCENT,
    DURATION,
    GPU_NAME,
    SM_CLOCK,
    SM_PERCENT,
    Cell,
    CounterReport,
    Kernel,
    PrintedKernel,
    capability_in,
)
from gpulore.bench.analysis.counters.numbers import DecimalMark, decimal_mark, readings, unit_scale
from gpulore.bench.analysis.counters.text_form import parse_text
from gpulore.support.errors import GpuloreError

# The details page shows a section's metrics by label.
_LABELS = {"Duration": DURATION, "SM Frequency": SM_CLOCK}
_LABELS |= dict.fromkeys(("DRAM Throughput", "SOL DRAM"), DRAM_PERCENT)
_LABELS |= dict.fromkeys(("Compute (SM) Throughput", "Compute (SM) [%]", "SM [%]"), SM_PERCENT)
_NAME_AFTER_LABEL = re.compile(r"\((\w+__[\w.]+)\)$")
_INSTANCES = re.compile(r" [({].*[)}]$")
_NO_VALUE = re.compile(r"(\(!\) ?)?(n/a|-?nan|-?inf|no data|-|)", re.IGNORECASE)
_NEEDS_UNIT = ("gpu__time_duration", "dram__bytes")
_WORK = re.compile(
    r"(gpu__time_duration|dram__bytes\w*|sm\w*__(ops_path|sass_thread_inst)\w+)\.sum(\.per_\w+)?"
)
_WHOLE_UNITS = ("", "ns", "nsecond", "byte", "inst", "cycle")
_ANNOUNCED = re.compile(r'^==PROF== Profiling ".*" - \d+', re.MULTILINE)


def parse_printed(text: str, path: str | Path, mark: DecimalMark | None = None) -> CounterReport:
    """Parse ncu's output. ``mark`` is the decimal mark, for a file whose numbers do not reveal it."""
    try:
        printed = _parse(text)
        _require_whole(printed, text)
        mark = mark or decimal_mark(cell.text for kernel in printed for cell in kernel.cells)
        kernels = [_kernel(kernel, mark) for kernel in printed]
    except GpuloreError as error:
        hint = error.hint or "Save ncu's whole output again, as it prints it."
        raise GpuloreError(error.cause, path=path, line=error.line, hint=hint) from None
    unlocked = "without fixed GPU frequencies" in text or "unmodified GPU clocks" in text
    kept = "uncontrolled GPU caches" in text
    return CounterReport(kernels, "unlocked" if unlocked else None, "kept" if kept else None)


def _parse(text: str) -> list[PrintedKernel]:
    lines = text.split("\n")
    if delimiter := gui_delimiter(text):
        return parse_gui(lines, delimiter)
    return parse_csv(lines) if has_csv(text) else parse_text(lines)


def _require_whole(kernels: Sequence[PrintedKernel], text: str) -> None:
    if not kernels:
        raise _no_kernels(text)
    names = [[cell.name for cell in kernel.cells] for kernel in kernels[-2:]]
    # ncu collects the same metrics for every kernel, so a list that stops early was cut between two lines.
    if not names[-1] or (len(names[-1]) < len(names[0]) and names[0][: len(names[-1])] == names[-1]):
        raise GpuloreError("the report is cut short: its last kernel lacks metrics", line=kernels[-1].line)
    shown = sum(kernel.launches for kernel in kernels)
    if (announced := len(_ANNOUNCED.findall(text))) > shown:
        raise GpuloreError(f"the report is cut short: it shows {shown} of {announced} profiled kernels")


def _no_kernels(text: str) -> GpuloreError:
    if said := re.search(r"^==(?:ERROR== (.+)|WARNING== (No kernels.+))", text, re.MULTILINE):
        return GpuloreError(f"ncu profiled nothing: {said[1] or said[2]}", hint="Fix that and profile again.")
    if has_csv(text) or "==PROF==" in text:
        return GpuloreError(
            "the report holds no kernels: it is cut short, or ncu wrote them elsewhere",
            hint="Give ncu's whole output, or the .ncu-rep that its `-o` named.",
        )
    return GpuloreError(
        "not an ncu report: it has "
        + ("no kernel with a table of metrics" if text.strip() else "only blanks"),
        hint="Give a .ncu-rep file, or what ncu prints, with or without `--csv`.",
    )


def _kernel(printed: PrintedKernel, mark: DecimalMark | None) -> Kernel:
    values: dict[str, float] = {}
    for cell in printed.cells:
        name = _counter(cell)
        if name and (value := _value(name, cell, mark)) is not None:
            values[name] = value
    gpu = next((cell.text for cell in printed.cells if cell.name == GPU_NAME), None)
    capability = capability_in(values)
    if (version := min(readings(printed.capability).values(), default=0)) > 0:
        capability = divmod(round(version * 10), 10)
    return Kernel(printed.name, values, capability, gpu, printed.launches)


def _counter(cell: Cell) -> str | None:
    if named := _NAME_AFTER_LABEL.search(cell.name):
        return named[1]
    if cell.name == "Memory Throughput" and "/" in cell.unit:  # it also comes as a percentage
        return "dram__bytes.sum.per_second"
    return cell.name if "__" in cell.name else _LABELS.get(cell.name)


def _value(name: str, cell: Cell, mark: DecimalMark | None) -> float | None:
    """A cell's value in base units. An unreadable one is an error if it measures work, and else None."""
    if _NO_VALUE.fullmatch(cell.text):
        return None
    found, scale = readings(_INSTANCES.sub("", cell.text)), unit_scale(cell.unit)
    value = _choose_reading(found, cell.unit, mark)
    if not _WORK.fullmatch(name):
        return None if value is None else value * (scale or 1)
    if value is None and found:
        raise GpuloreError(
            f"{cell.name} is {cell.text!r}, which may be {found['.']:g} or {found[',']:g} {cell.unit}",
            line=cell.line,
            hint="Say which with `--decimal-mark .` or `--decimal-mark ,`.",
        )
    if value is None or not 0 <= value < 1e24:
        raise GpuloreError(f"{cell.name} is {cell.text!r}, which is not a count", line=cell.line)
    if scale is None or (not cell.unit and name.startswith(_NEEDS_UNIT)):
        raise GpuloreError(
            f"{cell.name} has the unknown unit {cell.unit!r}",
            line=cell.line,
            hint="Print it with `--print-units base`.",
        )
    return round(value * scale, 6)


def _choose_reading(found: dict[DecimalMark, float], unit: str, mark: DecimalMark | None) -> float | None:
    if len(set(found.values())) < 2:
        return next(iter(found.values()), None)

    # 62,016 ns is not 62.016 ns: ncu counts these in whole numbers, and never prints three decimals.
    if unit in _WHOLE_UNITS:
        return max(found.values())
    return found[mark] if mark else None
