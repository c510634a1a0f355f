"""Running the command, and reading what it writes with other people's parsers."""

import contextlib
import csv
import functools
import io
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SPARSUM_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "sparsum"
LIMITED = BUILD / "tests" / "limited_sparsum"  # takes its limits from the environment
CASES = ROOT / "tests" / "cases"
EXAMPLES = ROOT / "examples"
REAL_DATA = Path(os.environ.get("SPARSUM_DATA", ROOT.parent / "shared" / "data"))
TIMEOUT = 600  # against a hang; under compute-sanitizer a command can take minutes
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
}


def sparsum(*arguments, code=0, **options):
    done = subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, timeout=TIMEOUT, check=False, **options
    )
    assert done.returncode == code, done.stderr.decode(errors="replace")
    return done


def refusal(*arguments, code=1, **options):
    """The error of a run that must fail and print no result."""
    done = sparsum(*arguments, code=code, **options)
    assert done.stdout == b""
    return done.stderr.decode(errors="replace").rpartition("sparsum: ")[2]


def is_writing(process):
    """Whether it has begun a file that has no name yet, or a temporary one."""
    with contextlib.suppress(FileNotFoundError):
        files = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(
            str(file.readlink()).endswith(("(deleted)", ".partial")) and file.stat().st_size
            for file in files
            if int(file.name) > 2
        )
    return False


def wait_until_it_writes(process):
    while process.poll() is None and not is_writing(process):
        time.sleep(0.001)


def parse(output, separator="\t"):
    return list(
        csv.DictReader(io.StringIO(output.decode(errors="surrogateescape"), newline=""), delimiter=separator)
    )


def rows(*arguments, **options):
    return parse(sparsum(*arguments, **options).stdout)


def info(*arguments, **options):
    return {row["property"]: row["value"] for row in rows("info", *arguments, **options)}


def report(*arguments):
    sparsum(*arguments, "--report", "report.json")
    return json.loads(Path("report.json").read_text())


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def write_matrix(name, table, present=None):
    """Matrix Market, of the cells that are present or else not 0."""
    places = np.argwhere(table if present is None else present)
    lines = [f"{row + 1} {column + 1} {table[row, column]}\n" for row, column in places]
    head = f"%%MatrixMarket matrix coordinate real general\n{len(table)} {table.shape[1]} {len(lines)}\n"
    return write(name, head + "".join(lines))


@functools.cache
def has_gpu():
    return any(row["device"].startswith("cuda") for row in rows("devices"))


def needs_plugin(name):
    return pytest.mark.skipif(
        not (BUILD / "sparsum-plugins" / name).exists(), reason=f"the build has no {name}"
    )


def has_mpi():
    return (BUILD / "sparsum-mpi").exists() and shutil.which("mpirun")


def model_ids(arrays, axis):
    if f"{axis}_ids.range" in arrays:
        first, count = arrays[f"{axis}_ids.range"]
        return [str(number) for number in range(first, first + count)]
    pieces = np.split(arrays[f"{axis}_ids.bytes"], arrays[f"{axis}_ids.offsets"][1:-1])
    return [piece.tobytes().decode(errors="surrogateescape") for piece in pieces]


def cells(path, *options, **running):
    """What the command reads from a file, as {(row id, column id): value}.

    With no penalty, one factor for each column reproduces every value.
    """
    fit = ["--solver", "ccd", "--no-bias", "--lambda", 0, "--rank", 24, "--iterations", 30]
    sparsum("factor", path, *options, *fit, "-o", "cells.sparsum", **running)
    arrays = load_file("cells.sparsum")
    users, items = model_ids(arrays, "row"), model_ids(arrays, "column")
    values = arrays["row_factors"].astype(float) @ arrays["column_factors"].astype(float).T
    seen = np.split(arrays["history.columns"], arrays["history.offsets"][1:-1])
    return {
        (users[row], items[column]): round(values[row, column], 3)
        for row in range(len(users))
        for column in seen[row]
    }


def split_real_ratings(file, header_lines):
    """Writes a training and a test set, which is every tenth line. Skips the test without the data."""
    if not (REAL_DATA / "ratings" / file).exists():
        pytest.skip("the real data is not here")
    lines = (REAL_DATA / "ratings" / file).read_bytes().splitlines(keepends=True)[header_lines:]
    test = write("test", b"".join(lines[9::10]))
    del lines[9::10]
    return write("train", b"".join(lines)), test


def random_ratings(name, users, items, count, seed=0):
    """Writes distinct cells with a rank-2 signal, and returns them as three arrays."""
    random = np.random.default_rng(seed)
    row, column = np.divmod(random.choice(users * items, count, replace=False), items)
    signal = (random.normal(size=(users, 2))[row] * random.normal(size=(items, 2))[column]).sum(axis=1)
    value = np.clip(np.round(3 + signal + random.normal(0, 0.3, count)), 1, 5)
    write(
        name,
        "user,item,rating\n"
        + "".join(f"u{r},i{c},{v:g}\n" for r, c, v in zip(row, column, value, strict=True)),
    )
    return row, column, value


def tenx_with_symbols():
    """A folder whose genes GA, GB and GC have the symbols ga, gb and gc."""
    shutil.copytree(CASES / "tenx", "tenx")
    write("tenx/genes.tsv", "GA\tga\nGB\tgb\nGC\tgc\n")
    return "tenx"


def mpirun(*words, code=0):
    if not has_mpi():
        pytest.skip("MPI is not installed")
    done = subprocess.run(
        ["mpirun", *map(str, words)],
        capture_output=True,
        stdin=subprocess.DEVNULL,
        timeout=TIMEOUT,
        check=False,
        env=os.environ | MPI_SETTINGS,
    )
    assert done.returncode == code, done.stderr.decode(errors="replace")
    return done


def on_ranks(count, *arguments, code=0):
    return mpirun("-n", count, BUILD / "sparsum-mpi", *arguments, code=code)
