"""The check of the floors, on made-up trees."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

SOUND = {
    "src/base/error.h": "",
    "src/table/ids.h": '#include "base/error.h"',
    "src/table/table.c": '#include "table/table.h"\n#include "table/ids.h"',
    "src/table/table.h": "",
    "src/nmf/nmf.c": '#include "table/table.h"',
    "src/runtime/gpu.h": "#if SPARSUM_CUDA",
    "cli/program.c": '#include "base/error.h"',
}


def faults_of(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/floors.py", "."], capture_output=True, text=True, check=False
    )
    assert (done.returncode != 0) == bool(done.stderr)
    return done.stderr


def test_a_sound_tree_passes():
    assert faults_of(SOUND) == ""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"src/base/text.h": '#include "table/ids.h"'}, "not on a lower floor"),
        ({"src/embed/embed.c": '#include "nmf/nmf.h"'}, "not on a lower floor"),
        ({"src/table/ids.c": '#include "table/table.h"'}, "include each other"),
        ({"src/nmf/fit.c": "#if SPARSUM_CUDA"}, "for the runtime"),
        ({"cli/files.c": '#include "table/ids.h"'}, "the library's own"),
        ({f"src/nmf/part{number}.c": "" for number in range(40)}, "41 files"),
    ],
)
def test_a_fault_is_named(change, words):
    assert words in faults_of(SOUND | change)
