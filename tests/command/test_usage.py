"""Help pages, bad usage and the choice of device."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import BUILD, CASES, refusal, report, rows, sparsum, write

COMMANDS = ["info", "devices", "factor", "predict", "recommend", "export"]
NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command):
    page = sparsum(command, "--help").stdout.decode()
    assert page.startswith(f"Usage: sparsum {command}")
    assert f"sparsum {command}" in page.split("Example:\n")[1]
    assert sparsum("help", command).stdout.decode() == page
    assert f"  {command} " in sparsum("--help").stdout.decode()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("frobnicate", "no command"),
        ("info", "a file is missing"),
        ("info a b", "one argument too many"),
        ("info a --rank 3", "no option --rank"),
        ("factor a -o m --iter 3", "no option --iter"),
        ("factor a", "-o"),
        ("factor a -o", "needs a value"),
        ("factor a -o m --no-bias=1", "takes no value"),
        ("factor a -o m --rank 1025", "limit of 1,024"),
        ("factor a -o m --rank 0", "from 1"),
        ("factor a -o m --iterations 2.5", "whole number"),
        ("factor a -o m --lambda -1", "from 0 up"),
        ("factor a -o m --lambda nan", "from 0 up"),
        ("factor a -o m --seed -1", "whole number"),
        ("factor a -o m --memory-limit lots", "512M"),
        ("factor a -o m --device tpu", "auto, cpu, cuda"),
        ("factor a -o m --format xlsx", "table, mtx, dense"),
        ("factor - -o m --test -", "only one input"),
        ("factor a -o m --report ./m", "the same file"),
        ("info a -o out.csv.bz2", "FILE.tsv.gz"),
        ("recommend m -n 0", "-n takes"),
        ("export m --of both", "rows"),
    ],
)
def test_bad_usage_exits_with_2(arguments, words):
    assert words in refusal(*arguments.split(), code=2)


def test_the_summary_says_what_was_read_and_where_it_ran():
    summary = sparsum("factor", CASES / "repeats.csv", "-o", "m").stderr.decode()
    for words in (
        "2 rows x 2 columns",
        'value "rating"',
        "merged 2 repeats",
        "train RMSE",
        "ran on cpu",
        "too small",
    ):
        assert words in summary
    assert sparsum("factor", CASES / "repeats.csv", "-o", "m", "--quiet").stderr == b""


def test_cuda_without_a_gpu_is_an_error():
    write("m", "the old model")
    assert "no usable GPU" in refusal(
        "factor", CASES / "zeros.csv", "-o", "m", "--device", "cuda", env=NO_GPU
    )
    assert "no usable GPU" in refusal("factor", CASES / "zeros.csv", "-o", "m", "--device", "cuda:99")
    assert [row["device"] for row in rows("devices", env=NO_GPU)] == ["cpu"]
    assert b"no usable GPU: " in sparsum("devices", env=NO_GPU).stderr
    assert Path("m").read_text() == "the old model"


def test_auto_without_a_gpu_says_why_it_ran_on_the_cpu():
    diagonal = write("d.csv", "".join(f"{at},{at},1\n" for at in range(2000)))
    long_job = ["nmf", diagonal, "--rank", 150, "--tolerance", 0.5, "--init", "random"]
    assert re.search(r"ran on cpu .*; no usable GPU", sparsum(*long_job, env=NO_GPU).stderr.decode())


def test_threads_honour_affinity():
    one = {min(os.sched_getaffinity(0))}
    assert rows("devices", preexec_fn=lambda: os.sched_setaffinity(0, one))[0]["processors"] == "1"
    assert report("info", CASES / "zeros.csv", "--threads", 3)["threads"] == 3


def test_the_instruction_set_can_be_forced():
    assert rows("devices", env=os.environ | {"SPARSUM_ISA": "baseline"})[0]["name"] == "baseline"
    assert "SPARSUM_ISA" in refusal("devices", env=os.environ | {"SPARSUM_ISA": "mmx"}, code=2)


def test_a_memory_limit_that_is_too_low_names_both_sizes(device):
    message = refusal("factor", CASES / "zeros.csv", "-o", "m", "--memory-limit", "1K", "--device", device)
    assert "needs" in message
    assert "(1,024 bytes) are available under --memory-limit" in message


def test_the_library_exports_only_its_own_names():
    symbols = subprocess.check_output(
        ["nm", "-D", "--defined-only", "-j", BUILD / "libsparsum.so"], text=True
    ).split()
    assert "sparsum_factor" in symbols
    assert [name for name in symbols if not name.startswith("sparsum_")] == []
