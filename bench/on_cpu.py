"""Benchmarks that need no GPU."""

import os
import re
import subprocess
import time
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from bench import communities, floors, neighbors_on_cpu
from bench.harness import CCD_OPTIONS, SHAPES, Bench, Row, duration, iteration_seconds, race, timed


def libpmf_folder(bench: Bench) -> Path:
    """r10m as LIBPMF reads it: Matrix Market's lines without its header, and a file of sizes."""
    folder = bench.work / "libpmf"
    folder.mkdir(exist_ok=True)
    meta = ["{} {}".format(*SHAPES["r10m"])]
    for part in ("train", "test"):
        _, sizes, lines = bench.workload("r10m", part).read_bytes().split(b"\n", 2)
        (folder / part).write_bytes(lines)
        meta.append(f"{int(sizes.split()[2])} {part}")
    (folder / "meta").write_text("\n".join(meta) + "\n")
    return folder


def run_libpmf(program: Path, folder: Path) -> tuple[float, int]:
    """The seconds of an iteration, and its peak memory."""
    command = [
        str(program.resolve()),
        *f"-k 40 -l 0.04 -T 1 -t 4 -n {floors.CORES} -q 1 . {os.devnull}".split(),
    ]
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as run:
        log = ""
        for line in run.stdout or ():
            log += line
            status = Path(f"/proc/{run.pid}/status").read_text()
            peak = max([peak, *(1024 * int(size) for size in re.findall(r"VmHWM:\s*(\d+)", status))])
    return iteration_seconds([float(total) for total in re.findall(r"rank 40 time (\S+)", log)]), peak


def factor(bench: Bench, libpmf: Path | None) -> Iterator[Row]:
    train = bench.workload("r10m", "train")
    command = ["factor", str(train), *CCD_OPTIONS, "--iterations", "8", "--device", "cpu", "-o", os.devnull]

    def ours() -> float:
        return iteration_seconds([step["seconds"] for step in bench.sparsum(*command)["iterations"]])

    what = "CCD++ on r10m, rank 40, an iteration"
    floor = floors.of_cpu().ccd_iteration(bench.entries("r10m"), 40)
    if libpmf:
        folder = libpmf_folder(bench)
        seconds, peer = bench.medians(ours, lambda: run_libpmf(libpmf, folder)[0])
        yield race(what, seconds, "LIBPMF", peer).above(floor)
    else:
        yield Row(what, duration(bench.medians(ours)[0]), "LIBPMF: not run (see --libpmf)", floor=floor)
    report = bench.sparsum(*command)
    theirs = f"LIBPMF: {run_libpmf(libpmf, folder)[1] / report['entries']:.1f}" if libpmf else ""
    yield Row("its peak bytes an entry", f"{report['peak_bytes']['host'] / report['entries']:.1f}", theirs)


def shuffled_table(bench: Bench, name: str, user_format: str, item_format: str) -> Path:
    """All of r10m's ratings in random order, with text ids."""
    path = bench.work / f"{name}.csv"
    parts = zip(bench.triplets("r10m", "train"), bench.triplets("r10m", "test"), strict=True)
    rows, columns, values = (np.concatenate(pair) for pair in parts)
    random = np.random.default_rng(1)
    order = random.permutation(len(rows))
    fields = {}
    for field, numbers, form in (("user", rows, user_format), ("item", columns, item_format)):
        ids = [form.format(number, *random.integers(2**63, size=2)) for number in range(numbers.max() + 1)]
        fields[field] = pa.array(ids).take(numbers[order])
    fields["rating"] = values[order]
    pyarrow.csv.write_csv(pa.table(fields), path, pyarrow.csv.WriteOptions(quoting_style="none"))
    return path


def pyarrow_read(path: Path) -> float:
    began = time.perf_counter()
    types = {"user": pa.string(), "item": pa.string(), "rating": pa.float32()}
    table = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    for field in ("user", "item"):
        pyarrow.compute.dictionary_encode(table[field])
    return time.perf_counter() - began


def read_seconds(bench: Bench, path: Path) -> float:
    return float(bench.sparsum("info", path)["seconds"]["read"])


def reading(bench: Bench, name: str, user_format: str, item_format: str) -> Row:
    path = shuffled_table(bench, name, user_format, item_format)
    ours, peer = bench.medians(partial(read_seconds, bench, path), partial(pyarrow_read, path))
    floor = floors.of_cpu().reading(path.stat().st_size, SHAPES["r10m"][2])
    return race(f"reading 10M shuffled lines, {name} text ids", ours, "pyarrow", peer).above(floor)


def inflate_alone(path: Path) -> None:
    stream = zlib.decompressobj(wbits=31)
    with path.open("rb") as file:
        while block := file.read(1 << 16):
            stream.decompress(block)


def compressed_reading(bench: Bench) -> Iterator[Row]:
    """The file with short ids, as gzip and zstd write it by default."""
    plain = bench.work / "short.csv"
    for tool, ending in (("gzip", "gz"), ("zstd", "zst")):
        path = plain.with_suffix(f".csv.{ending}")
        subprocess.run([tool, "-qkf", plain], check=True)
        ours = partial(read_seconds, bench, path)
        what = f"reading the first after `{tool}`"
        if tool == "gzip":
            seconds, peer = bench.medians(ours, partial(timed, partial(inflate_alone, path)))
            yield race(what, seconds, "zlib's inflating alone", peer)
        else:
            yield Row(what, duration(*bench.medians(ours)))


def accuracy(bench: Bench, data: Path) -> Iterator[Row]:
    """Every tenth line of data is the test set."""
    sets = (
        ("ml-latest-small", "ml-latest-small/ratings.csv", 1),
        ("MovieTweetings", "movietweetings/ratings.dat", 0),
    )
    for name, file, header_lines in sets:
        lines = (data / "ratings" / file).read_bytes().splitlines(keepends=True)
        header, records = lines[:header_lines], lines[header_lines:]
        train, test = bench.work / "real.train", bench.work / "real.test"
        test.write_bytes(b"".join(header + records[9::10]))
        del records[9::10]
        train.write_bytes(b"".join(header + records))
        model = bench.work / "real.sparsum"
        fits = ["factor", "factor --implicit", "factor --solver ccd"]
        fits += ["knn", "knn --classic", "knn --implicit", "knn --implicit --of users -k 50"]
        for fit in fits:
            bench.sparsum(*fit.split(), train, "-o", model)
            report = bench.sparsum("evaluate", model, test)
            rmse = f"{report['rmse']:.4f}" if report["rmse"] else "none"
            yield Row(f"test RMSE, nDCG@10 of {fit}, {name}", f"{rmse}, {report['ndcg']:.4f}")


def rows(bench: Bench, libpmf: Path | None, data: Path | None) -> Iterator[Row]:
    yield from factor(bench, libpmf)
    yield reading(bench, "short", "user{0}", "item{0}")
    yield reading(bench, "long", "{1:016x}{2:016x}", "B{1:013d}")
    yield from compressed_reading(bench)
    yield from neighbors_on_cpu.rows(bench)
    yield from communities.rows(bench, "g1m", "cpu")
    if data:
        yield from accuracy(bench, data)
