"""Runs sparsum beside its peers, and prints the tables of docs/performance.md."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from bench import als, cluster, concepts, explore, fit, floors, growth, nmf, rules, scaling, threads
from bench.harness import Bench, print_table


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "--only", choices=("cpu", "gpu"), help="default: the CPU, and the GPU if there is one"
    )
    parser.add_argument("--libpmf", type=Path, help="LIBPMF's omp-pmf-train, built by you")
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder with ratings/ml-latest-small and movietweetings, events, contexts, counts and graphs",
    )
    parser.add_argument("--libmf", type=Path, help="LIBMF's mf-train, built by you")
    parser.add_argument("--lcm", type=Path, help="LCM 3.0's fim_closed, built by you")
    parser.add_argument("--work", type=Path, help="keep the workloads here (default: a temporary folder)")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--repeats", type=int, default=5, help="each figure is the median of this many runs")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    listing = subprocess.check_output([arguments.build / "sparsum", "devices"], text=True)
    cpu, *gpus = (line.split("\t") for line in listing.splitlines()[1:])
    if arguments.only == "gpu" and not gpus:
        raise SystemExit("there is no usable GPU")
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(arguments.build, arguments.work or Path(temporary), arguments.repeats)
        bench.work.mkdir(parents=True, exist_ok=True)
        # Each half is imported only when it runs, as each has its own peers to install.
        if gpus and arguments.only != "cpu":
            from bench import commands, on_gpu, package

            print(f"Ceilings: {floors.summary('cuda')}; on the host, {floors.summary('cpu')}")
            print_table("whole commands", commands.rows(bench))
            print_table(f"{gpus[0][1]}, {cpu[2]} cores", on_gpu.rows(bench))
            print_table("Python on that GPU", package.rows(bench, "cuda"))
            print_table("arrays on that GPU", package.gpu_arrays(bench))
            print_table("ALS on that GPU", als.on_gpu(bench))
            print_table("fit on that GPU", fit.on_gpu(bench, arguments.data))
            print_table("explore on that GPU", explore.on_gpu(bench))
            print_table("NMF on that GPU", nmf.on_gpu(bench))
            print_table("cells on that GPU", cluster.on_gpu(bench))
            print_table("under --memory-limit 600M on that GPU", scaling.on_gpu(bench))
            if arguments.data:
                print_table("concepts on that GPU", concepts.on_gpu(bench, arguments.data))
        if arguments.only != "gpu":
            from bench import formats, on_cpu, package

            print(f"Ceilings: {floors.summary('cpu')}")
            print_table(f"{cpu[2]} cores, {cpu[1]}", on_cpu.rows(bench, arguments.libpmf, arguments.data))
            print_table("Parquet and h5ad", formats.rows(bench))
            print_table("Python on that CPU", package.rows(bench, "cpu"))
            print_table("a call from Python", package.one_user(bench))
            print_table("ALS on that CPU", als.on_cpu(bench, arguments.libmf))
            print_table("NMF on that CPU", nmf.on_cpu(bench, arguments.data))
            print_table("cells on that CPU", cluster.on_cpu(bench))
            print_table("two MPI ranks of one thread", scaling.on_cpu(bench))
            print_table("alone, and on busy cores", threads.rows(bench, "small"))
            print_table("ten times the table", growth.rows(bench))
            print_table("reading ids with a pattern", growth.patterned_ids(bench))
            if arguments.data:
                print_table("explore on that CPU", explore.on_cpu(bench, arguments.data))
                print_table("fit on that CPU", fit.on_cpu(bench, arguments.data))
                print_table("the nDCG@10 of fit", fit.quality(bench, arguments.data))
                print_table("concepts on that CPU", concepts.on_cpu(bench, arguments.data, arguments.lcm))
                print_table("rules on that CPU", rules.rows(bench, arguments.data))


if __name__ == "__main__":
    main()
