import pytest

from gpulore.knowledge.library.git import merge_base
from gpulore.knowledge.library.layout import LOCK
from gpulore.knowledge.library.loader import load, load_revision
from gpulore.knowledge.library.lock import dump_lock
from gpulore.support.errors import GpuloreError
from gpulore.support.git import require_commit
from tests.files import git, write
from tests.knowledge.library.samples import FILES, GUIDE, meaning


def commit(root, files):
    git(write(root, files), "add", ".")
    git(root, "commit", "--message", "Change")
    return git(root, "rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    """Its knowledge base lies in a sub-folder."""
    git(tmp_path, "init", "--initial-branch", "main")
    commit(tmp_path / "kb", FILES)
    return tmp_path / "kb"


def test_the_merge_base_is_where_the_branch_left(repository):
    fork = require_commit(repository, "HEAD")
    assert merge_base(repository) is None
    git(repository, "update-ref", "refs/remotes/origin/main", commit(repository, {"a": ""}))
    git(repository, "checkout", "-b", "topic", fork)
    commit(repository, {"b": ""})
    assert merge_base(repository) == merge_base(repository, "main") == fork


@pytest.mark.parametrize("revision", ["absent", "--all", "--output=x", "^HEAD", "HEAD..HEAD", "a\0"])
def test_what_is_not_one_commit_is_refused(repository, revision):
    with pytest.raises(GpuloreError, match="knows no commit"):
        merge_base(repository, revision)


def test_a_library_at_a_revision_is_the_one_that_was_committed(repository):
    (repository / "skills/timing/alias.md").symlink_to("references/clocks.md")
    first, before = commit(repository, {".gitattributes": "*.md export-ignore"}), load(repository)
    commit(repository, {GUIDE: "# Other"})
    assert meaning(load_revision(repository, first)) == meaning(before)


def test_git_merges_changes_to_neighbours_in_the_lock(repository):
    library = load(repository)
    a, b, c, d = (library.lock["flush"]._replace(claim=name) for name in "abcd")

    def lock(*entries):
        return {LOCK: dump_lock(library, {entry.claim: entry for entry in entries})}

    commit(repository, lock(c, a))
    git(repository, "checkout", "-b", "topic")
    commit(repository, lock(a, b, c))
    git(repository, "checkout", "main")
    reworded = a._replace(claim_sha256="1" * 64)
    commit(repository, lock(reworded, c, d))
    git(repository, "merge", "--no-edit", "topic")
    assert (repository / LOCK).read_text() == lock(reworded, b, c, d)[LOCK]
    assert load(repository).lock["a"][:-1] == reworded[:-1]


@pytest.mark.parametrize("linked", [False, True])
def test_the_base_alone_has_the_references_and_claims_of_the_whole_revision(repository, linked):
    write(repository, {"docs/guide.md": FILES[GUIDE] + "\nMore.\n"})
    if linked:
        (repository / GUIDE).unlink()
        (repository / GUIDE).symlink_to("../../../docs/guide.md")
    revision = commit(repository, {})
    whole, base = load_revision(repository, revision), load_revision(repository, revision, base_only=True)
    assert base.references[0].document
    assert (base.references, base.claims, base.lock) == (whole.references, whole.claims, whole.lock)
    assert ("docs/guide.md" in base.paths) == linked
