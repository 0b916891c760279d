import json
import random
import re
from urllib.parse import quote

import pytest
import zstandard

from gpulore import GpuloreError
from gpulore.knowledge.pins import limits
from gpulore.knowledge.pins.address import NEWEST, Address, File, Options
from gpulore.knowledge.pins.download import download, parse_address
from gpulore.knowledge.pins.errors import Missing, NoMember, Refused, Unreachable
from gpulore.knowledge.pins.origins import conda, conda_builds, origin_of
from gpulore.knowledge.pins.origins.packages import newest_versions_hint, standard_server
from tests.files import git
from tests.knowledge.pins.servers import tar_of, zip_of


def one(location, path, commit=None, **options):
    exact, members = download(parse_address(location, commit)[0], [path], Options(**options))
    if not isinstance(members[path], File):
        raise members[path]
    return str(exact), members[path]


@pytest.mark.parametrize("json_index", [False, True])
def test_pypi_records_the_file_that_it_chose(server, json_index):
    server.json_index = json_index
    for tag in ("cp311-cp311-macosx_11_0_arm64", "cp311-cp311-manylinux2014_x86_64"):
        server.add_wheel("my-tool", "1.2.0", {"tool/a.py": tag}, tag)
    server.add_wheel("my-tool", "1.2.1rc1", {"tool/a.py": "early"})
    exact, file = one("pkg:pypi/My_Tool@1.2", "a.py")
    assert exact == "pkg:pypi/my-tool@1.2.0?file_name=my_tool-1.2.0-cp311-cp311-manylinux2014_x86_64.whl"
    assert file == File("tool/a.py", b"cp311-cp311-manylinux2014_x86_64")


@pytest.mark.parametrize("ranges", [True, False])
def test_one_member_of_a_large_wheel_is_cheap_where_ranges_work(server, ranges):
    server.ranges = ranges
    noise = random.Random(0).randbytes(2_000_000)
    server.add_wheel("big", "1", {"a.so": noise, "big/a.py": "text", "b.so": noise})
    assert one("pkg:pypi/big@1", "big/a.py")[1].data == b"text"
    assert (server.sent < 1_000_000) == ranges


def test_an_sdist_is_followed_to_the_next_sdist(server):
    for version in ("1", "2"):
        server.add_wheel("a", version, {"a.py": "code"})
        server.add_distribution("a", f"a-{version}.tar.gz", tar_of({f"a-{version}/docs/x.md": version}, "gz"))
    exact, file = one("pkg:pypi/a@1?file_name=sdist", "docs/x.md")
    assert (exact, file.path) == ("pkg:pypi/a@1?file_name=a-1.tar.gz", "a-1/docs/x.md")
    address = Address("package", exact)
    assert one(str(origin_of(address).at_version(address, "1", "2", Options())), "docs/x.md")[1].data == b"2"


@pytest.mark.parametrize(
    ("version", "name", "pack"),
    [
        ("2024.01", "a-2024.01-py3-none-any.whl", zip_of),
        ("2.1+cu128", "a-2.1+cu128-1-cp311-cp311-linux_x86_64.whl", zip_of),
        ("2013d", "a-2013d.tar.bz2", lambda files: tar_of(files, "bz2")),
    ],
)
def test_a_pin_with_an_unusual_version_still_downloads(server, version, name, pack):
    server.add_distribution("a", "a-1.win32.exe", b"not a wheel or an sdist")
    server.add_distribution("a", name, pack({"a.py": "text"}))
    assert one(f"pkg:pypi/a@{quote(version)}?file_name={quote(name)}", "a.py")[1].data == b"text"


def test_versions_are_listed_in_order_whether_or_not_they_follow_pep_440():
    ordered = ["custom", "1.1.1v", "1.1.1w", "1.9", "1.10rc1", "1.10", "9e"]
    assert newest_versions_hint(reversed(ordered)) == f"The newest are {', '.join(ordered)}."


@pytest.mark.parametrize("page", ["{", '{"files": [{"url": 1, "hashes": {}}]}', '{"files": null}'])
def test_a_malformed_index_page_is_named(server, page):
    server.routes["/simple/a/"] = page
    with pytest.raises(Unreachable, match="not a page of a package index"):
        one("pkg:pypi/a@1", "a.py")


def test_a_conda_setting_of_the_wrong_type_is_named(server, tmp_path):
    (tmp_path / ".condarc").write_text("custom_channels: [lab]\n")
    with pytest.raises(GpuloreError, match=r"\.condarc: conda's settings are not valid: .*custom_channels"):
        one("pkg:conda/a@1?build=h0", "x")


def test_a_download_must_match_the_hash_in_the_index(server):
    server.add_distribution("a", "a-1.tar.gz", tar_of({"a.py": "one"}, "gz"))
    server.routes["/files/a-1.tar.gz"] = tar_of({"a.py": "two"}, "gz")
    with pytest.raises(Unreachable, match="hash in its index"):
        one("pkg:pypi/a@1", "a.py")


def test_pip_conf_names_the_indexes(server, monkeypatch, tmp_path):
    server.add_wheel("a", "1", {"a.py": "text"})
    (tmp_path / "pip.conf").write_text(
        f"[global]\nindex_url = {server.url}/empty\n"
        f"extra-index-url =\n  file:///wheels\n  {server.url}/simple\n"
    )
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert one("pkg:pypi/a@1", "a.py")[1].data == b"text"
    assert server.paths()[:2] == ["/empty/a/", "/simple/a/"]


@pytest.mark.parametrize(
    ("location", "path", "error", "words"),
    [
        ("pkg:pypi/a@9", "a.py", Missing, "The newest are 1"),
        ("pkg:pypi/b@1", "a.py", Missing, "has no b 1"),
        ("pkg:pypi/a@1?file_name=a-1.zip", "a.py", Missing, "It has a-1-py3-none-any.whl"),
        ("pkg:pypi/a@1", "index.html", Missing, "Choose: x/index.html, y/index.html"),
        ("pkg:pypi/a@1", "x/indx.html", Missing, "Nearest: x/index.html"),
        ("pkg:pypi/a@1", None, Missing, "--path"),
        ("pkg:pypi/a@1", "empty.py", Missing, "is empty"),
        ("pkg:pypi/a", "a.py", Refused, "names no version"),
        ("pkg:pypi/a@1?filename=x", "a.py", Refused, "unknown qualifier"),
        ("pkg:npm/a@1", "a.py", Refused, "pkg:pypi or pkg:conda"),
        ("pkg:conda/--help@1", "a.py", Refused, "cannot be part"),
        ("pkg:conda/a@1?build=0&channel=../x", "a.py", Refused, "cannot be part"),
        ("pkg:conda/a@1?build=0", "a.py", Missing, "with the build 0"),
    ],
)
def test_a_wrong_package_says_what_is_wrong(server, location, path, error, words):
    server.add_wheel("a", "1", {"x/index.html": "x", "y/index.html": "y", "empty.py": ""})
    with pytest.raises(error, match=words):
        one(location, path)


@pytest.mark.parametrize(("kind", "subdir"), [("conda", "linux-64"), ("tar.bz2", "noarch")])
def test_one_conda_download_serves_every_member(server, kind, subdir):
    server.add_conda(
        f"a-1-h0.{kind}", {"a-1/docs/x.html": "x", "a-1/docs/y.html": "y"}, f"conda-forge/{subdir}"
    )
    exact, _ = one("pkg:conda/a@1?build=h0", "x.html")
    assert exact == f"pkg:conda/a@1?build=h0&channel=conda-forge&subdir={subdir}&type={kind}"
    server.requests.clear()
    assert one(exact, "y.html")[1] == File("a-1/docs/y.html", b"y")
    assert server.requests == []
    _, members = download(Address("package", exact), ["x.html", "y.html", "z"], Options(reuse_archives=False))
    assert [type(members[path]) for path in ("x.html", "y.html", "z")] == [File, File, NoMember]
    assert len(server.requests) == 1


@pytest.mark.parametrize("damage", [b"PK damaged", b"", zip_of({"x": "other"})])
def test_a_damaged_kept_package_is_downloaded_again(server, cache, damage):
    server.add_conda("a-1-h0.conda", {"x": "x"})
    exact, _ = one("pkg:conda/a@1?build=h0", "x")
    min((cache / "archives").iterdir()).write_bytes(damage)
    assert one(exact, "x")[1].data == b"x"


def test_condarc_names_the_channels_server(server, tmp_path):
    (tmp_path / ".condarc").write_text(f"custom_channels:\n  lab: {server.url}/mirror\n")
    server.add_conda("a-1-h0.conda", {"x": "x"}, "mirror/lab/linux-64")
    assert one("pkg:conda/lab/a@1?build=h0", "x")[1].data == b"x"


def test_the_newest_conda_release_may_have_moved_to_noarch(server):
    for subdir, version in (("linux-64", "4.9.0"), ("noarch", "4.67.1")):
        index = {"packages": {f"{name}-{version}-0.conda": {} for name in "ab"}}
        server.routes[f"/conda-forge/{subdir}/repodata.json"] = json.dumps(index)
    options = Options()
    for name in "ab":
        old = conda.resolve(Address("package", f"pkg:conda/{name}@4.9.0"), options)
        newest = conda.resolve(conda.at_version(old, "4.9.0", NEWEST, options), options)
        assert "subdir=linux-64" in old.location
        assert newest.location.startswith(
            f"pkg:conda/{name}@4.67.1?build=0&channel=conda-forge&subdir=noarch"
        )
    conda.resolve(Address("package", "pkg:conda/a@4.67.1"), Options())
    assert sum(request.path.endswith(".json") for request in server.requests) == 2


@pytest.mark.parametrize("index", ["repodata.json.zst", "repodata.json"])
def test_the_channels_index_gives_the_build(server, monkeypatch, index):
    monkeypatch.setattr(conda_builds, "_CHUNK", 7)
    files = ["a-2.1.9-h_20.conda", "a-2.1.10-z_9.conda", "a-2.1.10-h_10.tar.bz2", "a-2.1.10-h_10.conda"]
    files += ["a-b-2.1.11-0.conda", "ba-2.1.11-0.conda"]
    files += ["a-2.1.10-h_99.conda"]  # its name suggests the highest number
    entries = {name: {"build_number": 10 if "h_10" in name else 9, "depends": ["{"]} for name in files}
    listing = json.dumps({"packages": entries, "removed": ["a-2.1.12-0.conda"]}).encode()
    server.routes[f"/conda-forge/noarch/{index}"] = zstandard.compress(listing) if "zst" in index else listing
    server.add_conda("a-2.1.10-h_10.conda", {"x": "x"}, "conda-forge/noarch")
    assert one("pkg:conda/a@2.1", "x")[0].startswith("pkg:conda/a@2.1.10?build=h_10&")
    with pytest.raises(Missing, match=r"The newest are 2\.1\.9, 2\.1\.10"):
        one("pkg:conda/a@3", "x")


@pytest.mark.parametrize("pack", [zip_of, lambda files: tar_of(files, "xz")])
def test_a_member_over_the_cap_is_refused(server, monkeypatch, pack):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    server.routes["/archive"] = pack({"big": "x" * 1001, "small": "x"})
    assert one(f"{server.url}/archive", "small", allow_private=True)[1].data == b"x"
    with pytest.raises(Refused, match="big is over the limit"):
        one(f"{server.url}/archive", "big", allow_private=True)


@pytest.mark.parametrize(
    ("limit", "value", "files"),
    [
        ("UNPACKED_BYTES", 2**20, {"filler": "x" * 2**21}),
        ("MEMBERS", 2, {"b": "", "c": ""}),
        ("MEMBERS", 99, {"n" * 2**21: "a name that alone fills memory"}),
    ],
)
def test_an_archive_that_unpacks_to_too_much_is_refused(server, monkeypatch, limit, value, files):
    monkeypatch.setattr(limits, limit, value)
    server.routes["/archive"] = tar_of({"a": "x", **files}, "gz")
    with pytest.raises(Refused, match="over"):
        one(f"{server.url}/archive", "a", allow_private=True)


@pytest.fixture
def commit(tmp_path, site, server):
    """The first of two commits in a repository that both servers host."""
    folder = tmp_path / "tool"
    (folder / "docs").mkdir(parents=True)
    git(folder, "init", "-q")
    git(folder, "config", "uploadpack.allowFilter", "true")
    for version in ("1.0", "2.0"):
        (folder / "docs" / "a.md").write_text(version)
        git(folder, "add", ".")
        git(folder, "commit", "-qm", version)
        git(folder, "tag", "-am", version, f"v{version}")
    site.repositories = server.repositories = tmp_path
    return git(folder, "rev-parse", "HEAD~")


def test_git_turns_a_tag_into_its_commit(site, commit, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "as-in-a-hook"))
    assert one(f"git+{site.url}/tool@v1.0", "a.md") == (
        f"{site.url}/tool@{commit}",
        File("docs/a.md", b"1.0"),
    )


def test_the_newest_release_in_git_is_its_highest_tag(site, commit, tmp_path):
    for tag in ("v2.9", "v2.10", "v3.0-rc1", "nightly"):
        git(tmp_path / "tool", "tag", tag)
    address = Address("git", f"{site.url}/tool", commit)
    assert origin_of(address).at_version(address, "1.0", "newest", Options()).commit == "v2.10"


def test_git_tells_what_is_missing(site, commit):
    for repository, revision, path in [
        ("tool", "1" * 40, "a.md"),
        ("tool", commit, "b"),
        ("none", commit, "a.md"),
    ]:
        with pytest.raises(Missing):
            one(f"{site.url}/{repository}", path, revision)


def test_git_on_a_plain_file_server_is_not_called_a_network_fault(site, commit):
    site.routes["/plain/info/refs"] = f"{commit}\trefs/tags/v1.0\n"
    site.routes["/plain/HEAD"] = "ref: refs/heads/main\n"
    with pytest.raises(Refused, match="only serves files"):
        one(f"{site.url}/plain", "a.md", "v1.0")


def test_git_is_guarded_too(site, server, commit, tmp_path):
    site.routes["/moved/info/refs"] = lambda handler: handler.answer(
        302, Location=f"{site.url}/tool/info/refs?service=git-upload-pack"
    )
    with pytest.raises(Unreachable, match="302"):
        one(f"{site.url}/moved", "a.md", commit)
    for address, revision in [(f"{server.url}/tool", commit), (f"{site.url}/tool", "--upload-pack=x")]:
        with pytest.raises(Refused):
            one(address, "a.md", revision)
    assert server.requests == []
    assert one(f"{server.url}/tool", "a.md", commit, allow_private=True)[1].data == b"1.0"
    for address in (str(tmp_path / "tool"), f"file://{tmp_path}/tool", "ext::true"):
        with pytest.raises(Refused):
            one(address, "a.md", commit, allow_private=True)


def test_each_type_of_package_has_a_standard_server_of_its_own():
    servers = {standard_server(kind) for kind in ("pypi", "conda")}
    assert len(servers) == 2
    assert all(re.fullmatch(r"https://[a-z]+(\.[a-z]+)+", server) for server in servers)
