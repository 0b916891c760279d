import pytest

from gpulore.knowledge.publish.site import rules
from tests.files import write
from tests.knowledge.publish.team import make, make_hostile

MANUAL = {
    "docs/usage.md": """\
# Usage

See [the cache](../skills/timing/references/flushing.md#Cache-State), [the script](../tools/run.py#L1),
[the tools](../tools), [the skill](../skills/timing) and [the second](#étape-1--do_bench-1).

## Étape 1 — `do_bench`

## Étape 1 — `do_bench`

## 測定

预热很重要。

<a name="Kept"></a> [An anchor of its own](#kept) and [another](#測定).
""",
    "tools/run.py": "print('linked')\n",
    "tools/other.py": "print('not linked')\n",
}


def leave_out_rule_pages(patch):
    """They take most of a small site's time, and are the same in every site."""
    patch.setattr(rules, "pages", lambda: {"one": "# One\n"})


@pytest.fixture
def without_rule_pages(monkeypatch):
    leave_out_rule_pages(monkeypatch)


@pytest.fixture(scope="session")
def build(cli, tmp_path_factory):
    def run(base, *, rule_pages=False):
        pytest.importorskip("material")
        out = tmp_path_factory.mktemp("site")
        with pytest.MonkeyPatch.context() as patch:
            if not rule_pages:
                leave_out_rule_pages(patch)
            result = cli("site", base, "--out", out)
        assert result.exit_code == 0, result.output
        return out

    return run


@pytest.fixture(scope="session")
def real_site(build, root):
    return build(root, rule_pages=True)


@pytest.fixture(scope="session")
def team_site(build, tmp_path_factory):
    base = make(tmp_path_factory.mktemp("base") / "team")
    write(base, MANUAL)
    return build(base)


@pytest.fixture(scope="session")
def hostile_base(tmp_path_factory):
    return make_hostile(tmp_path_factory.mktemp("hostile"))


@pytest.fixture(scope="session")
def hostile_site(build, hostile_base):
    return build(hostile_base)
