"""`nmf --rank auto`, on tables with a planted number of parts."""

import numpy as np
import pytest
from support import refusal, report, sparsum, write, write_matrix


def mixtures(parts):
    random = np.random.default_rng(parts)
    shares = random.dirichlet([0.1] * parts, 600)
    return write_matrix("t.mtx", random.poisson(150 * shares @ random.dirichlet([0.05] * 400, parts)))


@pytest.mark.parametrize(
    ("parts", "loss"), [(1, "frobenius"), (4, "frobenius"), (11, "frobenius"), (4, "kl")]
)
def test_it_finds_the_planted_rank(device, parts, loss):
    assert (
        report("nmf", mixtures(parts), "--rank", "auto", "--loss", loss, "--device", device)["rank"] == parts
    )


def test_it_prints_the_curve_and_then_fits_that_rank():
    done = sparsum("nmf", mixtures(3), "--rank", "auto")
    assert [line.split()[0] for line in done.stderr.splitlines() if line.endswith(b"chosen")] == [b"3"]
    assert done.stdout == sparsum("nmf", "t.mtx", "--rank", 3).stdout


def test_a_tiny_table_is_refused():
    assert "too small" in refusal("nmf", write("t.csv", "a,x,1\nb,y,2\n"), "--rank", "auto")
