"""The commands in the README and docs/ run, and print what is shown."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, EXAMPLES, MPI_SETTINGS, ROOT, has_mpi

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"mpirun": has_mpi(), ".svg": shutil.which("dot")}


def examples(page):
    """Each command, with its output if the page shows it. Building and installing are .ci/run's to try."""
    for kind, block in re.findall(r"```(console|sh)\n(.*?)```", page.read_text(), re.DOTALL):
        if kind == "console":
            yield from (tuple(step.split("\n", 1)) for step in re.split(r"(?m)^\$ ", block)[1:])
        else:
            yield from (
                (line, None) for line in block.splitlines() if line and not re.match("make|pip", line)
            )


def is_number(word):
    return re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", word)


def same(word, shown):
    """The last digits differ between instruction sets."""
    if is_number(word) and is_number(shown):
        return float(word) == pytest.approx(float(shown), rel=2e-3, abs=2e-3)
    return word == shown


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_commands_print_what_is_shown(page):
    shutil.copytree(EXAMPLES, "examples")
    Path("build").symlink_to(BUILD)
    Path("include").symlink_to(ROOT / "include")
    settings = os.environ | MPI_SETTINGS | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    for command, shown in examples(page):
        if any(word in command and not present for word, present in NEEDS.items()):
            pytest.skip(f"a program is missing for: {command}")
        shell = ["bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(shell, capture_output=True, text=True, timeout=120, check=False, env=settings)
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        if shown is not None:
            pairs = zip(done.stdout.split(), shown.split(), strict=True)
            assert all(same(*pair) for pair in pairs), f"{command}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_files_that_the_manual_cites_exist():
    cited = {
        name
        for page in (ROOT / "docs").glob("*.md")
        for name in re.findall(
            r"`((?:src|cli|tests|scripts|include|python|abi|fuzz)/[\w./]*)`", page.read_text()
        )
    }
    assert len(cited) > 30
    assert sorted(name for name in cited if not (ROOT / name).exists()) == [
        "src/io/formats/edges.c"
    ]  # an example
