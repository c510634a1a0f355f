"""The memory that a job says it needs is enough for it, and is not far more than it takes."""

import re

import pytest
from support import random_ratings, refusal, report

JOBS = [
    "factor --iterations 3 -o m",
    "factor --iterations 2 --test r.csv -o m",
    "factor --iterations 2 --implicit --rank 100 -o m",
    "factor --iterations 2 --solver ccd -o m",
    "nmf --iterations 3 --rank 20",
    "nmf --iterations 3 --rank 70 --loss kl --restarts 3",
    "neighbors -k 20",
    "communities --bipartite",
]
SHAPES = {"tall": (30000, 300, 150000), "wide": (200, 20000, 150000), "dense": (500, 600, 200000)}


def need_of(command, limit):
    message = refusal(*command, "--quiet", "--memory-limit", limit)
    return int(re.search(r"needs [^(]*\(([0-9,]+) bytes", message)[1].replace(",", ""))


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_stated_need_is_enough(device, shape, job):
    random_ratings("r.csv", *SHAPES[shape])
    command = [*job.split(), "r.csv", "--device", device]
    need = need_of(command, "1K")
    assert need_of(command, need - 1) == need
    # A streamed job spends what it has to spare, so a larger limit can fail where the least does not.
    for limit in [need] if device == "cpu" else [need, need + 255, need + 1_000_001]:
        taken = report(*command, "--memory-limit", limit)["peak_bytes"]["device"]
        assert device == "cpu" or need / 4 <= taken <= limit
