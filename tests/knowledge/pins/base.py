"""The small knowledge base that the `kb` fixture makes, and ways to edit and verify it."""

import json

from gpulore.knowledge.library.layout import SOURCES

OLD = '''"""Timing."""
def bench():
    flush()
    return mean()

WARMUP = 25
REPEATS = 100

def legacy():
    return "old"
'''
NEW = OLD.replace("mean", "median").replace("WARMUP", "import os\n\nWARMUP").partition("def legacy")[0]
GUIDE = "skills/timing/references/guide.md"
METADATA = "skills/timing/metadata.yaml"
FILES = {
    SOURCES: "format: 1\n# Kept by hand.\nsources:\n",
    "skills/timing/SKILL.md": "---\nname: timing\ndescription: Timing.\n---\n[Guide](references/guide.md)\n",
    METADATA: "format: 1\nowner: us  # the team\n",
    GUIDE: "# Guide\n\nIt returns the mean.[^mean] It warms up.[^warm]\n\nIt times.[^doc] It is old.[^old]\n",
}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def verified(cli, *options):
    result = cli("verify", "--format", "json", *options)
    data = json.loads(result.stdout)
    assert result.exit_code == bool(data["findings"])
    return sorted(finding["rule"] for finding in data["findings"]), data["compared"]
