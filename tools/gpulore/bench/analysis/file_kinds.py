"""Recognising a file by its first bytes, so that an error can say what it is and how to read it."""

from __future__ import annotations

from pathlib import Path

from gpulore.support.errors import GpuloreError

GZIP = b"\x1f\x8b"
SQLITE = b"SQLite format 3\0"
NCU_REPORT = b"NVR\0"
HEAD_BYTES = 4096

_UNPACK = "Unpack it first."
EXPORT_SQLITE = "Run `nsys export --type sqlite` on the report, and give that file to `gpulore explain`."
EXPORT_TRACE = "`gpulore explain` reads the file that the profiler's `export_chrome_trace` writes."
_KINDS = (
    (SQLITE, "an SQLite database", "`gpulore explain` reads an unpacked Nsight Systems export."),
    (NCU_REPORT, "an Nsight Compute report", "`gpulore ncu` reads it, unpacked."),
    (b"NVIDIA Tegra Profiler Report", "an Nsight Systems report", "Run `nsys export --type sqlite` on it."),
    (GZIP, "gzip-compressed", _UNPACK),
    (b"\xfd7zXZ\0", "xz-compressed", _UNPACK),
    (b"\x28\xb5\x2f\xfd", "zstd-compressed", _UNPACK),
    (b"BZh", "bzip2-compressed", _UNPACK),
    (b"PK\x03\x04", "a zip archive or a workbook", "Unpack it, or save it as CSV."),
    (b"version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull`."),
    (b"\x89HDF", "an HDF5 file", EXPORT_SQLITE),
    (b"ARROW1", "an Arrow file", EXPORT_SQLITE),
    (b"PAR1", "a Parquet file", EXPORT_SQLITE),
    (
        tuple(b"\x80" + bytes([n]) for n in (2, 3, 4, 5)),
        "a pickle, such as a PyTorch memory snapshot",
        EXPORT_TRACE,
    ),
)
_SUFFIXES = {
    ".xplane.pb": (
        "XLA's raw profile",
        "Give `gpulore explain` the .trace.json.gz that JAX writes beside it.",
    ),
    ".qdstrm": ("an unfinished Nsight Systems report", f"Convert it with `nsys import`. {EXPORT_SQLITE}"),
    ".qdrep": ("an Nsight Systems report", EXPORT_SQLITE),
    ".nsys-rep": ("an Nsight Systems report", EXPORT_SQLITE),
    ".pftrace": ("a binary Perfetto trace", EXPORT_TRACE),
    ".perfetto-trace": ("a binary Perfetto trace", EXPORT_TRACE),
}


def first_bytes(path: Path) -> bytes:
    try:
        if path.is_fifo():  # the readers open it again, and would miss what is taken here
            raise GpuloreError("it is a pipe, not a file", path=path, hint="Save it to a file first.")
        with path.open("rb") as file:
            head = file.read(64)
    except OSError as error:
        raise GpuloreError(f"cannot read it: {error.strerror}", path=path, hint="Check the path.") from None
    if not head:
        raise GpuloreError("the file is empty", path=path, hint="Profile or export again.")
    return head


def refuse_known_kind(head: bytes, path: Path, wanted: str) -> None:
    for magic, kind, hint in _KINDS:
        if head.startswith(magic):
            raise GpuloreError(f"not {wanted}: it is {kind}", path=path, hint=hint)
    for suffix, (kind, hint) in _SUFFIXES.items():
        if path.name.endswith(suffix) and not head.lstrip().startswith((b"{", b"[")):
            raise GpuloreError(f"not {wanted}: it is {kind}", path=path, hint=hint)
