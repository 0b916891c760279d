"""Finds a sentence's figures: the numbers with a time, size, rate, % or × unit that it asserts."""

from __future__ import annotations

import re

from gpulore.knowledge.markdown.elements import MASK

# Patterns are compiled on first use, so a run that finds its results in the cache compiles none.
_NUMBER = r"(?<![\w.,/#@])(?:\d+(?:,\d+){0,5}(?:\.\d+)?|\.\d+)"
_TIME = (
    r"(?:[nuµμm]s(?:ecs?)?|(?:s|min|h)(?!-|/max|\.\w)|secs?|mins|hrs?|minutes?|hours?|days?|cycles"
    r"|(?:nano|micro|milli)?seconds?(?!-order|-level))"
)
_SIZE = r"(?:[kKMGTP]i?[Bb]|[kmgt]b|(?:kilo|mega|giga|tera)?bytes?)"
_RATE = (
    r"(?:(?i:[kmg]?hz|[kmgtp]?flop(?:s|/s)|[kmgtp]ops|[kmgt]bps|[qrtf]ps)|OPS"
    rf"|{_SIZE}/s|(?:[kKM] )?[A-Za-z]+(?:/| per | an? )(?:m?s|sec|second|min|minute|h|hour))"
)
_SHARE = r"\s?[%\uff05]|\s?per ?cent(?:age points?)?\b"
_COMPARED = r"(?:(?:fast|quick|slow|high|low|larg|bigg|small|long|short)er|speed|as(?! an? )|more|less|the)\b"
_FACTOR = (
    r"[×✕xX](?!\w| ?\d)|\s[×✕](?! ?[\d(\ufffc]| [A-Za-z](?![A-Za-z])| [A-Za-z_ ]{1,30} ×)"
    rf"|-?fold\b(?! cross)|\s(?:x|times)(?= {_COMPARED})"
)
_FIGURE = (
    rf"{_NUMBER}(?:[\s-]?(?:{_RATE}|{_SIZE}|{_TIME})(?![\w'’])|{_SHARE}|{_FACTOR})"
    r"|(?<![\w)])(?<![\w)] (?=× ))×\d+(?:\.\d+)?(?!\w)"
)
_THINGS = "node|card|device|machine|server|replica|worker|CPU|NIC|SSD|socket|disk"
_LOOK_ALIKES = (
    r"\b0s (?:and|or) 1s\b|\ball [01]s\b|\b0s\b|\b\d\d\d0s\b|\b10+s of\b"  # plurals: two 4090s
    r"|(?<![\d.])\d{1,4} ?[×x] (?:NVIDIA |AMD )?(?:[A-Z]+ ?\d|GPUs?\b)"  # a count of cards: 8× H100
    r"|\b[A-Z]+\d{2,4}(?:[ -](?:SXM\d?|PCI[eE]|NVL))?[ -]\d+GB\b"  # a card's name: A100 80GB
    r"|(?<!\d )\b(?!Sub-)[A-Z]\w+-\d+|\b(?:\d{4,5}|802\.1)X\b"  # other names: UTF-8 bytes, Ryzen 7950X
    r"|\bPCIe(?: [\w.]+)? ×\d+|\b(?:12|24)-hour clock"
    rf"|(?<![\d.])\d{{1,4}} ?[×x] (?:{_THINGS})s?\b"  # other counts: 4× nodes, 5 QPS search rounds
    rf"|(?<![\d.])\d{{1,4}} [QRTF]PS (?:\w+ )?(?:round|level|point|step|value|setting)s\b"
    r"|\$(?![\s\d]+[a-z,.; ]{4})[^$\s][^$]*(?<!\s)\$(?!\d)"  # formulas: $2x + 1$, a / b × 100%, 2× head_dim
    r"|[×*·] ?100 ?%|(?<![\d.])\d+[×x] ?(?:[+*=] ?\w|[a-z]+_\w)"
)


def figures(prose: str) -> list[str]:
    return [match[0] for match in re.finditer(_FIGURE, re.sub(_LOOK_ALIKES, MASK, prose))]
