"""The rules that only `gpulore verify` reports. It shares the others with `gpulore check`."""

from gpulore.support.rules import Rule, by_name

SOURCE_MISSING = Rule(
    "source-missing",
    "verify",
    "error",
    """The server answered, and the source is not there.

    Find its new address and pin that, or mark the source as unpinned.
    """,
)
SOURCE_UNREACHABLE = Rule(
    "source-unreachable",
    "verify",
    "error",
    """No usable answer came, so nothing is known about the source.

    Check the network, and run `gpulore verify` again.
    """,
)
SOURCE_REFUSED = Rule(
    "source-refused",
    "verify",
    "error",
    """gpulore would not download the source, because of its address or its size.

    Name a public address, or pass `--allow-private` if you trust this source list.
    """,
)
READER_CHANGED = Rule(
    "reader-changed",
    "verify",
    "error",
    """A PDF is unchanged, but a new version of the library that reads it gives another passage.

    Read it with `gpulore cite CLAIM --show`, then confirm it with `gpulore cite CLAIM`.
    """,
)
RULES = by_name(SOURCE_MISSING, SOURCE_UNREACHABLE, SOURCE_REFUSED, READER_CHANGED)
