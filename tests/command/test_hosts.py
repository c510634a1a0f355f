"""Ranks on two hosts, which are network namespaces joined by a virtual cable."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import BUILD, MPI_SETTINGS, TIMEOUT, has_mpi, random_ratings, sparsum, write

ADDRESSES = "192.0.2.1", "192.0.2.2"  # reserved for examples


def ip(*words):
    return subprocess.run(["ip", *words], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def hosts():
    names = [f"sparsum-{os.getpid()}-{side}" for side in "ab"]
    if not has_mpi() or not shutil.which("ip"):
        pytest.skip("MPI or iproute2 is not installed")
    try:
        try:
            for name in names:
                ip("netns", "add", name)
            ip("-n", names[0], "link", "add", "cable", "type", "veth", "peer", "cable", "netns", names[1])
        except subprocess.CalledProcessError:
            pytest.skip("network namespaces cannot be made here")
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "cable")
            for link in "lo", "cable":
                ip("-n", name, "link", "set", link, "up")
        yield names
    finally:
        for name in names:
            with contextlib.suppress(subprocess.CalledProcessError):
                for process in ip("netns", "pids", name).split():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(int(process), signal.SIGKILL)
                ip("netns", "delete", name)


def start(hosts, *arguments):
    """In place of ssh, mpirun gets a script that enters the second namespace, under another host name."""
    script = f'#!/bin/sh\nshift\nexec ip netns exec {hosts[1]} unshare --uts sh -c "hostname second; $*"\n'
    agent = Path(write("enter", script)).resolve()
    agent.chmod(0o755)
    settings = {"OMPI_MCA_plm_rsh_agent": str(agent), "OMPI_MCA_btl_tcp_if_include": "cable"}
    command = ["mpirun", "--host", ",".join(ADDRESSES), BUILD / "sparsum-mpi", *arguments, "--device", "cpu"]
    return subprocess.Popen(
        ["ip", "netns", "exec", hosts[0], *map(str, command)],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | MPI_SETTINGS | settings,
    )


def bytes_received(host):
    return json.loads(ip("-n", host, "-json", "-stats", "link", "show", "cable"))[0]["stats64"]["rx"]["bytes"]


def ranks_on(host):
    found = []
    for process in ip("netns", "pids", host).split():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{process}/exe").readlink().name == "sparsum-mpi":
                found.append(int(process))
    return found


def test_the_result_is_the_same_and_the_messages_cross_the_network(hosts):
    random_ratings("r.csv", 2500, 700, 40000)
    command = ["communities", "r.csv", "--bipartite", "--iterations", 1]
    with start(hosts, *command, "-o", "found.tsv", "--report", "report.json") as run:
        messages = run.communicate(timeout=TIMEOUT)[1]
    assert run.returncode == 0, messages
    assert Path("found.tsv").read_bytes() == sparsum(*command, "--device", "cpu").stdout
    assert bytes_received(hosts[0]) > json.loads(Path("report.json").read_text())["received_bytes"] > 100_000


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_ends_the_other_and_leaves_the_old_file(hosts, victim):
    random_ratings("r.csv", 500, 200, 15000)
    write("m.sparsum", "the old model")
    with start(hosts, "factor", "r.csv", "--iterations", 1_000_000, "--quiet", "-o", "m.sparsum") as run:
        deadline = time.monotonic() + TIMEOUT
        while run.poll() is None and bytes_received(hosts[0]) < 1_000_000 and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(*ranks_on(hosts[victim]), signal.SIGKILL)
        run.communicate(timeout=TIMEOUT)
    assert run.returncode != 0
    assert ranks_on(hosts[0]) == ranks_on(hosts[1]) == []
    assert sorted(path.name for path in Path().iterdir()) == ["enter", "m.sparsum", "r.csv"]
    assert Path("m.sparsum").read_text() == "the old model"
