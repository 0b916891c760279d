import codecs
import gzip
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpulore import GpuloreError
from gpulore.support.files import (
    decode_text,
    encoded_like,
    exclusive,
    open_text,
    read_text,
    require_writable,
    write_atomic,
)

TEXT = "naïve: 5 µs\nsecond line\n"
SAVED = {
    "plain": TEXT.encode(),
    "mark": codecs.BOM_UTF8 + TEXT.encode(),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "mixed": TEXT.replace("\n", "\r\n", 1).encode(),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "big-endian utf-16": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-16 without a mark": TEXT.encode("utf-16-le"),
    "utf-32": TEXT.encode("utf-32"),
}


def rewrite_text(path, text):
    write_atomic(path, encoded_like(path, text))


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_reads_the_same_and_is_kept_on_rewriting(form, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(SAVED[form])
    assert read_text(path) == TEXT
    rewrite_text(path, TEXT)
    assert path.read_bytes() == SAVED[form]


@pytest.mark.parametrize("form", SAVED)
def test_a_stream_gives_the_same_text_in_pieces(form, tmp_path):
    path = tmp_path / "file.gz"
    path.write_bytes(gzip.compress(SAVED[form]))
    with gzip.open(path) as file:
        file.read(9)  # the caller has looked at what kind of file it is
        stream = open_text(file, path)
        assert "".join(iter(lambda: stream.read(3), "")) == TEXT


def test_invalid_bytes_can_be_replaced():
    assert decode_text(b"a\xff\r\nb", "log", "replace") == "a\ufffd\nb"


def test_a_line_that_stays_keeps_its_own_end(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"a\r\nb\nc\r\n")
    rewrite_text(path, "a\nnew\nb\nc\n")
    assert path.read_bytes() == b"a\r\nnew\r\nb\nc\r\n"


@given(
    st.text("aé上😀\r\n", max_size=12),
    st.text("aé上😀\n", max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_a_rewritten_file_reads_back_in_its_own_encoding(tmp_path_factory, old, new, encoding):
    path = tmp_path_factory.getbasetemp() / "rewritten"
    path.write_bytes(old.encode(encoding))
    rewrite_text(path, new)
    assert read_text(path) == new
    assert path.read_text(encoding) == new


def test_another_encoding_is_refused_with_its_line():
    with pytest.raises(GpuloreError, match=r"a\.md:2: byte 0xe9 .* save it as UTF-8"):
        decode_text("one\ncafé\n".encode("latin-1"), "a.md")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "file"
    path.write_text("old")

    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomic(path, "new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("file", "old")]


def test_writing_keeps_permissions(tmp_path):
    path = tmp_path / "file"
    path.touch(mode=0o700)
    write_atomic(path, "new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o700


def test_an_unwritable_path_is_named_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    require_writable(tmp_path / "new" / "out.json")
    with pytest.raises(GpuloreError, match="it is a folder"):
        require_writable(tmp_path)
    with pytest.raises(GpuloreError, match="is not a folder"):
        require_writable(tmp_path / "file" / "out.json")


def test_a_lock_loses_no_update(tmp_path):
    path = tmp_path / "count"
    path.write_text("0")

    def add_one(_):
        with exclusive(tmp_path):
            write_atomic(path, str(int(path.read_text()) + 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(100)))
    assert path.read_text() == "100"


def test_a_lock_that_cannot_be_made_names_the_setting(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GPULORE_CACHE", str(tmp_path / "file"))
    with pytest.raises(GpuloreError, match=r"cannot take a lock.*GPULORE_CACHE"), exclusive("name"):
        pass
