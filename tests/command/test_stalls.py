"""The threads that a run gets, and Ctrl-C while it waits."""

import fcntl
import json
import os
import resource
import select
import signal
import subprocess
from pathlib import Path

import pytest
from support import BUILD, EXAMPLES, MPI_SETTINGS, PROGRAM, TIMEOUT, has_mpi, random_ratings, sparsum, write


def test_a_run_goes_on_when_threads_cannot_start():
    def leave_room_for_few_stacks():
        resource.setrlimit(resource.RLIMIT_STACK, (256 << 20, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    random_ratings("t.csv", 3000, 400, 100_000)
    command = ["neighbors", "t.csv", "--device", "cpu", "--threads"]
    assert sparsum(*command, 64, preexec_fn=leave_room_for_few_stacks).stdout == sparsum(*command, 1).stdout


@pytest.mark.parametrize(("ranks", "cores", "threads"), [(2, 2, 1), (1, 2, 2), (3, 2, 1), (2, 4, 2)])
def test_ranks_divide_the_cores_that_they_may_use(ranks, cores, threads):
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    if not has_mpi() or int(sparsum("devices").stdout.splitlines()[1].split(b"\t")[2]) < cores:
        pytest.skip("there is no MPI, or there are too few cores")
    bound = ["taskset", "-c", ",".join(map(str, allowed)), BUILD / "sparsum-mpi"]
    job = ["neighbors", EXAMPLES / "ratings.csv", "-o", "out", "--report", "report"]
    command = ["mpirun", "-n", str(ranks), *bound, *job]
    subprocess.run(command, env=os.environ | MPI_SETTINGS, check=True, timeout=TIMEOUT)
    assert json.loads(Path("report").read_text())["threads"] == threads


@pytest.mark.parametrize(
    "command",
    [
        "recommend m -n 100",
        "recommend m -n 100 -o pipe",
        "split t.csv --train old --test pipe",
        "split t.csv --train old --test -",
        "split t.csv --train pipe --test old",
    ],
)
def test_ctrl_c_ends_a_write_to_a_stalled_pipe(command):
    random_ratings("t.csv", 1000, 200, 50_000)
    sparsum("factor", "t.csv", "--rank", 1, "--iterations", 1, "-o", "m")
    write("old", "old")
    os.mkfifo("pipe")
    with Path("pipe").open("r+b", buffering=0) as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        output = subprocess.DEVNULL if "pipe" in command else pipe
        process = subprocess.Popen([PROGRAM, *command.split(), "--quiet"], stdout=output)
        try:
            assert select.select([pipe], [], [], TIMEOUT)[0]
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
    assert sorted(path.name for path in Path().iterdir()) == ["m", "old", "pipe", "t.csv"]
    assert Path("old").read_text() == "old"
