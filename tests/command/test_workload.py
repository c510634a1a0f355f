"""The benchmark generator: published figures rest on its exact output."""

import hashlib
import os
import subprocess
from pathlib import Path

import pytest
from support import BUILD


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(
    ("arguments", "digest"),
    [
        ("ratings 3000 900 200000 1", "2b9a7b53c7d03bf0"),
        ("graph 20000 12 0.3 2", "824eed75a189c278"),
        ("rmat 12 8 0 3", "067596fc2a708a64"),
        ("cells 500 300 80 2", "60895bd58ebbd128"),
        ("vectors 400 12 5 4", "01b3e91a1adef887"),
    ],
)
def test_the_output_never_changes(arguments, digest, threads):
    command = [BUILD / "bench" / "workload", *arguments.split(), "w", "text"]
    subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": threads})
    content = b"".join(path.read_bytes() for path in sorted(Path().iterdir()))
    assert hashlib.sha256(content).hexdigest()[:16] == digest
