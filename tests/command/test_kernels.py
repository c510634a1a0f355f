"""Small commands that between them run every kernel. `make test-kernels` has compute-sanitizer watch them."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import LIMITED, TIMEOUT, random_ratings, sparsum, write

FITS = "--iterations 1 -o /dev/null"
FOR_ARRAYS = ["find_faults", "finish_each", "hand_out", "shift_entries", "sum_rows"]
COMMANDS = [
    "compare few.csv --implicit",
    "communities ring.csv --map",
    "communities hub.csv --effort fast",
    "factor r.csv --rank 20 --iterations 3 --test r.csv -o /dev/null",
    f"factor r.csv --implicit --rank 70 --weighting bm25 {FITS}",
    f"factor few.csv --rank 3 --lambda 0 {FITS}",
    f"factor long.csv --implicit --rank 2 {FITS}",
    f"factor r.csv --rank 3 --device cuda:0,0 {FITS}",
    "factor r.csv --solver ccd --rank 5 --iterations 2 -o /dev/null",
    "nmf r.csv --rank 66 --iterations 1",
    "nmf tall.csv --rank 2 --iterations 2 --solver pgd",
    "nmf tall.csv --rank 2 --iterations 2 --loss kl --device cuda:0,0",
    "embed r.csv --rank 3",
    "recommend wide.sparsum",
    "recommend wide.sparsum -n 600",
    "recommend alike.sparsum",
    "recommend wide.sparsum --history wide.csv",
    "predict wide.sparsum wide.csv",
    "neighbors r.csv",
    "neighbors r.csv --center",
    "neighbors full.csv",
    "neighbors full.csv --weighting tfidf --shrink 1",
    "neighbors wide.csv --id i1 --id i2",
    "neighbors r.csv --metric euclidean",
    "neighbors alike.csv --metric euclidean --weighting tfidf --id i1 --id i2",
    "neighbors sparse.csv",
    "recommend knn.sparsum",
    "predict knn.sparsum r.csv",
    "concepts r.csv --min-support 12",
]


def write_inputs():
    random_ratings("r.csv", 90, 70, 1500)
    random_ratings("sparse.csv", 400, 300, 700)
    random_ratings("few.csv", 20, 12, 120)
    random_ratings("full.csv", 200, 300, 40000)
    random_ratings("tall.csv", 4400, 2, 8600)
    random_ratings("wide.csv", 40, 6000, 16000)
    write("long.csv", "".join(f"u{user},i{user // 8900}\n" for user in range(9000)))
    write("alike.csv", "".join(f"u{item % 2},i{item}\n" for item in range(6000)))
    ends = np.random.default_rng(0).integers(0, 20, (600, 2)) + np.arange(600)[:, None] // 60 * 18
    write("ring.csv", "source,target\n" + "".join(f"v{a},v{b}\n" for a, b in ends))
    spokes = [(0, range(3, 70000)), (1, range(3, 70000, 9)), (2, range(3, 70000, 30))]
    write("hub.csv", "source,target\n" + "".join(f"{hub},{end}\n" for hub, ends in spokes for end in ends))
    for name in ("wide", "alike"):
        sparsum(
            "factor", f"{name}.csv", "--implicit", "--rank", 2, "--device", "cpu", "-o", f"{name}.sparsum"
        )
    sparsum("knn", "r.csv", "--device", "cpu", "-o", "knn.sparsum")


def watch(*command, **settings):
    done = subprocess.run(
        [*shlex.split(os.environ.get("SPARSUM_WATCH", "")), *command],
        env=os.environ | settings,
        capture_output=True,
        timeout=TIMEOUT,
        check=False,
    )
    findings = re.findall(rb"^=========.*", done.stdout, re.MULTILINE)[:40]
    assert done.returncode == 0, b"\n".join([str(command).encode(), done.stderr, *findings]).decode()


def launches(number):
    """Whether each kernel ran, by its mangled name."""
    arguments = COMMANDS[number].split()
    arguments += [] if "--device" in arguments else ["--device", "cuda"]
    watch(LIMITED, *arguments, "--threads", "2", SPARSUM_LAUNCHES=f"{number}.txt")
    if not Path(f"{number}.txt").exists():
        pytest.skip("launches are noted only with CUDA 13")
    lines = [line.split() for line in Path(f"{number}.txt").read_text().splitlines()]
    ran = {address for address, what in lines if what == "ran"}
    return {name: address in ran for address, name in lines if name != "ran"}


def kernels_of(names):
    """The instances of a template are one kernel. CUB's are left out."""
    spelt = subprocess.check_output(["c++filt", *names], text=True).splitlines()
    return {re.sub(r"<.*", "", name) for name in spelt if "cub::" not in name}


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_every_kernel_runs(device):
    write_inputs()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(launches, range(len(COMMANDS))))
    ran = kernels_of({name for each in found for name in each if each[name]})
    assert len(ran) > 50
    assert sorted(name.partition("(")[0] for name in kernels_of(found[0]) - ran) == FOR_ARRAYS


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_the_kernels_for_arrays_on_the_gpu(device):
    pytest.importorskip("cupy")
    program = """import cupy, numpy, sparsum
found, _ = sparsum.neighbors_on_gpu(cupy.asarray(numpy.float32([[0], [1], [3]])), 3, metric="euclidean")
assert found.tolist() == [[1, 2, -1], [0, 2, -1], [1, 0, -1]]
scores, _ = sparsum.embed_on_gpu(cupy.asarray(numpy.float32([[1, 5], [3, 5]])), 1, center=True)
assert numpy.allclose(scores.get(), [[-1], [1]])"""
    watch(sys.executable, "-c", program)
