"""Keeps credentials and home folders out of what gpulore stores or shows.

A credential is known by the name that it is given, by its place in an address or a command, or by its
issuer's prefix. Each becomes ``REDACTED-N``, numbered within one call of ``redact``. So two sides that differ
only in a secret are still told apart, and the number says nothing about the secret.
"""

from __future__ import annotations

import dataclasses
import os
import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar
from urllib.parse import unquote

from gpulore.support.errors import GpuloreError

_T = TypeVar("_T")
_MASK = re.compile(r"REDACTED-\d+")

_SECRET_WORD = re.compile(
    r"(?:secret|password|passwd|passphrase|credentials?|cookie|authorization|(?:api|access|auth)_?(?:key|token)s?"
    r"|(?:^|_)(?:auth|bearer|jwt|token)|_(?:pat|pwd)|webhook(?:_url)?"
    r"|(?:private|secret|license|account|subscription|app|client"
    r"|master|admin|encryption|signing|ssh|hf|wandb|ngc|openai)_key|amz_signature|goog_signature)$"
)
# These make a name a secret's only if its value looks random.
_SUSPECT_WORD = re.compile(r"(?:(?:^|_)(?:keys?|apikey|secret|pass|password|pwd|auth)|token)\d*(?:_|$)")
_RANDOM = re.compile(r"(?=.*\d)(?:(?=.*[a-z])(?=.*[A-Z])[\w+=-]{8,}|(?=.*[a-z])[\w-]{20,})")
# In this field most tokens are a model's.
_MODELS_TOKEN = re.compile(
    r"(?:^|_)(?:per|first|last|next|new|inter|input|output|max|min|num|one|single|eos|bos|pad|unk|sep|cls|mask"
    r"|stop|start|end|image|video|audio|special|draft|by|to|as|of)_token$"
)
_HARMLESS = re.compile(r"(?i)[\d.]{0,7}|true|false|none|null|yes|no|on|off|\$.*|[{<]\w+[>}]|\*+")

_QUOTED = r"""\\?(?P<quote>["'])(?P<quoted>(?:(?!(?P=quote)).){1,8192}?)(?:\\?(?P=quote)|$)"""
_VALUE = rf"""(?:{_QUOTED}|(?P<bare>[^\s"'`&;|,)}}\\]+))"""  # one of several in a word
_WORD = rf"""(?:{_QUOTED}|(?P<bare>(?!--)[^\s"'`]*[^\s"'`&;|,.:)}}\\]))"""  # the rest of a shell's word
_NAME = r"(?P<name>[A-Za-z_][\w.-]{0,80})"
_SCHEME = r"(?:(?i:bearer|basic|token)\\? +)?"
_BLANK = r"(?:[ \t]|\\\n)+"
# A flag may take several keys. Unlike the command's other words, they are no names, numbers or paths.
_FURTHER_KEY = re.compile(r"(?=[\w+-]*(?:\d[A-Za-z]|[A-Za-z]-?\d)|[\w+-]{16})\w[\w+-]{3,}=*(?![^\s\"'`;\\])")
_NEXT_KEY = re.compile(rf"""(?:{_BLANK}|, )\\?["']?(?P<bare>{_FURTHER_KEY.pattern})(?:\\?["'])?""")
_ESCAPE = re.compile(r"%[0-7][\dA-Fa-f]")
_NAMED = [
    (re.compile(before), re.compile(value))
    for before, value in (
        (rf"(?<![\w.-])(?:-{{1,2}}|(?=[A-Z\d_]{{1,80}}=)){_NAME}=(?!=){_SCHEME}", _WORD),  # HF_TOKEN=x
        (rf"(?<![\w.-]){_NAME}=(?!=){_SCHEME}", _VALUE),  # ?token=x&, api_key=x,
        (rf"""(?<![\w-])--?{_NAME}(?:{_BLANK}|\\?["'], (?=\\?["']))""", _WORD),  # --api-key x, also in a list
        (rf"(?<![\w./-])(?=\w+_){_NAME}{_BLANK}(?=(?=\S*\d)[\w/+=-]{{8}})", _WORD),  # set api_key x1
        (rf"""(?<![\w.-]){_NAME}(?:\\?["']\]? ?[:=]| =) ?(?=\\?["'])""", _VALUE),  # "key": "x", key = "x"
        (
            rf"(?<![\w.-])(?=\w+[-_]|(?i:authorization|apikey|password)){_NAME}: ?{_SCHEME}",
            _VALUE,
        ),  # a header
    )
]
_PLACED = [
    re.compile(pattern)
    for pattern in (
        r"://[^\s/:@]*:(?!\d+(?:[/?\s]|$))(?P<bare>[^\s\"']{1,512})@",  # a password in an address
        r"https?://(?P<bare>[^\s/:@\"']+)(?::|:x-oauth-basic)?@",  # a token as the user's name
        r"(?<![\w.:/-])(?![\w.-]{0,80}\.py:)[\w.-]{1,80}:(?P<bare>[^\s/:@\"']+)@(?!sha256:)\w",  # user:x@host
        rf"\bcurl\b[^\n|;]{{0,400}}? (?:-u ?|--user[ =])[\"']?[^\s:]+:{_WORD}",
        rf"\b(?:sshpass|login|mysql)\b[^\n|;&]{{0,200}}? -p ?{_WORD}",
        rf"\bredis-cli\b[^\n|;&]{{0,200}}? -a {_WORD}",
        r"\blogin (?P<bare>(?=[A-Za-z_]*\d)\w{8,})(?![\w./:-])",
        rf"\b(?:echo|printf) (?:-n )?{_WORD} ?\|[^\n|;&]{{0,200}}--(?:password-stdin|with-token)",
        r"\b[Cc]ookie: ?(?P<bare>[^\s\"'=]{1,200}=[^\n\"']*)",
        r"BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*(?!REDACTED-)(?P<bare>[A-Za-z0-9+/=\\][A-Za-z0-9+/=\s\\]*)",
        r"\b[Bb]earer +(?P<bare>(?=[\w.~+/=-]*[\dA-Z_])[\w.~+/=-]{4,})",
        r"[?&](?:key|sig|signature|Signature|code)=(?P<bare>[\w%+/=-]{8,})",
        r"/t/(?P<bare>[\w-]{20,})/",  # a conda channel's
        r"(?<![\w-])(?P<bare>(?:hf_|gh[pousr]_|gsk_|r8_)[A-Za-z0-9]{30,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
        r"|(?:sk-|[sr]k_live_|xai-|github_pat_|gl(?:pat|dt|cbt|rt)-|xox[abprs]-|nvapi-|AIza|pypi-AgE)[\w-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    )
]
_PATH_START = r"(?:(?<![\w.~-])|(?<=-[IL]))"
_OTHERS_HOME = re.compile(rf"{_PATH_START}(?:/home/|/Users/|[A-Z]:\\+Users\\+)(?P<bare>\w(?:[\w.-]*\w)?)")


def redact(value: _T, arguments: Sequence[str] | None = None) -> _T:
    """A copy of a text, of JSON data or of a report, with no credential, and with ``~`` for the home folder.

    A credential that is found once is hidden wherever it recurs, as in a failed command's output. So are
    those in this process's environment and its ``arguments``, by default ``sys.argv``.
    """
    texts: dict[tuple[str, str], None] = {}
    _map_texts(value, lambda *named: texts.setdefault(named) or named[1])
    words = sys.argv if arguments is None else arguments
    around = [*os.environ.items(), ("", " ".join(words)), *(word.partition("=")[::2] for word in words)]
    secrets = {text[start:end] for name, text in (*texts, *around) for start, end in _secrets(text, name)}
    recurring = [secret for secret in {*secrets, *map(unquote, secrets)} if _is_unmistakable(secret)]
    taken = {mask for _, text in texts for mask in _MASK.findall(text)}
    free = (mask for number in count(1) if (mask := f"REDACTED-{number}") not in taken)
    masks: dict[str, str] = {}
    home = _own_home()

    def cleaned(name: str, text: str) -> str:
        text = home.sub("~", text)
        spans = [*_secrets(text, name, recurring), *_spans(_OTHERS_HOME.finditer(text))]
        parts, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                hidden = text[start:end]
                parts += [text[done:start], masks.get(hidden) or masks.setdefault(hidden, next(free))]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    new = {named: cleaned(*named) for named in texts}
    if all(text == cleaned for (_, text), cleaned in new.items()):
        return value
    redacted: _T = _map_texts(value, lambda *named: new[named])
    return redacted


def public_address(typed: str) -> str:
    """Return an address that is about to be stored as it is, or refuse it if it holds a credential."""
    if any(_secrets(typed)):
        hint = "Leave it out: the file that would store it is shared."
        raise GpuloreError("the address holds a password or token", hint=hint, kind="usage")
    return typed


def _secrets(text: str, name: str = "", known: Sequence[str] = ()) -> Iterator[tuple[int, int]]:
    """The spans of the credentials in a text, also percent-encoded. It is the value of the key ``name``."""
    yield from _plain_secrets(text, name, known)
    if escapes := [found.start() - 2 * index for index, found in enumerate(_ESCAPE.finditer(text))]:
        decoded = _ESCAPE.sub(lambda found: unquote(found[0]), text)
        for start, end in _plain_secrets(decoded, name, known):
            yield start + 2 * bisect_left(escapes, start), end + 2 * bisect_left(escapes, end)


def _plain_secrets(text: str, name: str, known: Sequence[str]) -> Iterator[tuple[int, int]]:
    if _is_secret(name, text):
        yield 0, len(text)
    yield from (
        found.span() for each in known if each in text for found in re.finditer(re.escape(each), text)
    )
    for before, value in _NAMED:
        done = 0
        for named in before.finditer(text):
            if named.end() < done or not _is_suspect(named["name"]):
                continue
            if found := value.match(text, named.end()):
                done = found.end()
                yield from _spans(
                    [found] if _is_secret(named["name"], found["quoted"] or found["bare"]) else []
                )
                takes_more = named[0].startswith("--") and "=" not in named[0] and _is_named(named["name"])
                while takes_more and (found := _NEXT_KEY.match(text, done)):
                    done = found.end()
                    yield from _spans([found])
    for pattern in _PLACED:
        yield from _spans(pattern.finditer(text))


def _spans(matches: Iterable[re.Match[str]]) -> Iterator[tuple[int, int]]:
    for found in matches:
        group = "bare" if found["bare"] else "quoted"
        if not _MASK.match(found[group]) and not found[group].startswith("$"):
            yield found.span(group)


def _is_secret(name: str, value: str) -> bool:
    if not _is_suspect(name) or _MASK.match(value):
        return False
    if _RANDOM.fullmatch(value):
        return True
    return _is_named(name) and (
        not _HARMLESS.fullmatch(value) or ("pass" in name.lower() and value.isdigit())
    )


def _is_named(name: str) -> bool:
    """Whether the name alone says that its value is a credential."""
    words = _words(name)
    is_named = _SECRET_WORD.search(words) or re.search(r"[A-Z]_(?:KEY|PASS)$", name)
    return bool(is_named) and not _MODELS_TOKEN.search(words) and not words.lstrip("_").startswith("no_")


@lru_cache(4096)
def _is_suspect(name: str) -> bool:
    words = _words(name) if re.fullmatch(r"[\w.-]+", name) else ""
    return bool(_SECRET_WORD.search(words) or _SUSPECT_WORD.search(words) or name.endswith("_PASS"))


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()


def _is_unmistakable(secret: str) -> bool:
    """Whether it is unlike a word, a number or a path, which may mean something else elsewhere."""
    return len(secret) >= 6 and not re.fullmatch(r"[a-z_-]{0,15}|[\d.]+|[/~].*", secret)


def _own_home() -> re.Pattern[str]:
    home = os.path.expanduser("~")  # noqa: PTH111  (Path.home raises for a user without one)
    names = {each.rstrip("/\\") for each in (home, os.path.realpath(home))} - {""} if home != "~" else set()
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"{_PATH_START}(?:{either})(?![\w-]|\.\w)")


def _map_texts(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """``value`` with ``change(name, text)`` for each text, where ``name`` is the key or flag before it."""
    if isinstance(value, str):
        return value if isinstance(value, Enum) else change(name, value)
    if isinstance(value, dict):
        return {
            _map_texts(key, change): _map_texts(item, change, key if isinstance(key, str) else "")
            for key, item in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(_map_texts(item, change, flag or name) for flag, item in _with_flags(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.replace(
            value, **{key: _map_texts(item, change) for key, item in vars(value).items()}
        )
    return value


def _with_flags(items: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Each of a command's words, after the flag that it is a value of."""
    flag, is_first = "", True
    for item in items:
        word = item if isinstance(item, str) else ""
        if flag and not is_first and not (_is_named(flag) and _FURTHER_KEY.fullmatch(word)):
            flag = ""
        yield flag, item
        if is_first := bool(word and re.fullmatch(r"--[\w-]+", word)):
            flag = word
