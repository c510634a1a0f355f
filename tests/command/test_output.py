"""Where results go: files, pipes and terminals, and what a failure or a signal leaves behind."""

import contextlib
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from support import (
    EXAMPLES,
    PROGRAM,
    parse,
    random_ratings,
    refusal,
    rows,
    sparsum,
    wait_until_it_writes,
    write,
)

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd"]


def test_csv_guards_formulas_and_says_so(shop):
    ids = [*FORMULAS, "-5", "a,b"]
    pairs = write("p.tsv", "user\titem\n" + "".join(f"{name}\ttea\n" for name in ids))
    note = sparsum("predict", shop, pairs, "-o", "out.CSV").stderr
    assert [line["user"] for line in parse(Path("out.CSV").read_bytes(), ",")] == [
        f"'{name}" for name in FORMULAS
    ] + ids[4:]
    assert b"4 fields" in note
    assert b"apostrophe" in note
    sparsum("predict", shop, pairs, "-o", "out.tsv")
    assert [line["user"] for line in parse(Path("out.tsv").read_bytes())] == ids


def test_bytes_that_are_not_utf8_come_back(shop):
    assert (
        sparsum("predict", shop, "-", input=b"Ren\xe9e,tea\n")
        .stdout.splitlines()[1]
        .startswith(b"Ren\xe9e\ttea\t")
    )


@contextlib.contextmanager
def on_terminal(*arguments):
    """Yields the process and a function that reads the screen until it shows some bytes."""
    ours, theirs = pty.openpty()

    def read_until(wanted):
        shown = b""
        while wanted not in shown:
            shown += os.read(ours, 4096)
        return shown

    with subprocess.Popen([PROGRAM, *map(str, arguments)], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            yield process, read_until
        finally:
            process.kill()
            os.close(ours)


def test_a_terminal_gets_aligned_columns_and_no_escape_sequences(shop):
    pairs = write("p.csv", "user,item\nann,tea\nzoë\x1b[2J\x9b,jam\n")
    with on_terminal("predict", shop, pairs, "--quiet") as (_, read_until):
        lines = read_until(b"fallback").decode().splitlines()
    assert lines[2].startswith("zoë\\x1b[2J\\xc2\\x9b  ")
    assert lines[0].index("item") == lines[1].index("tea") == lines[2].index("jam")


def test_long_work_shows_a_bar_and_ends_on_ctrl_c(device):
    write("m", "old")
    endless = ["factor", EXAMPLES / "ratings.csv", "--iterations", 2**31 - 1, "--device", device, "-o", "m"]
    with on_terminal(*endless) as (process, read_until):
        read_until(b"fitting      [")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("m", "old")]


@pytest.fixture
def long_result():
    """A command that takes seconds to write all its rows."""
    random_ratings("t.csv", 20_000, 20_000, 60_000)
    sparsum("factor", "t.csv", "--rank", 2, "--iterations", 1, "-o", "m")
    return [PROGRAM, "recommend", "m", "-n", "3000", "--device", "cpu"]


def has_unnamed_files():
    with contextlib.suppress(OSError):
        os.close(os.open(".", os.O_WRONLY | os.O_TMPFILE))
        return True
    return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_while_writing_leaves_the_old_file(long_result, number):
    write("out.tsv", "old")
    with subprocess.Popen([*long_result, "-o", "out.tsv"], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        wait_until_it_writes(process)
        process.send_signal(number)
        assert process.wait(30) == (-number if number == signal.SIGKILL else 128 + number)
    pattern = "[!.]*" if number == signal.SIGKILL and not has_unnamed_files() else "*"
    assert sorted(path.name for path in Path().glob(pattern)) == ["m", "out.tsv", "t.csv"]
    assert Path("out.tsv").read_text() == "old"


def test_a_closed_pipe_is_an_error(long_result):
    with subprocess.Popen(long_result, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"standard output: cannot write it: Broken pipe" in process.stderr.read()
        assert process.wait(30) == 1


def test_rows_stay_in_order_at_any_thread_count():
    random_ratings("t.csv", 3000, 400, 20_000)
    sparsum("factor", "t.csv", "--rank", 2, "-o", "m")
    one, five = (sparsum("recommend", "m", "-n", 50, "--threads", threads).stdout for threads in (1, 5))
    assert one == five
    assert one.count(b"\n") > 100_000


@pytest.mark.parametrize("command", ["factor", "recommend"])
def test_a_failed_write_leaves_the_old_file(films, command):
    def allow_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    source = EXAMPLES / "ratings.csv" if command == "factor" else films
    message = refusal(command, source, "-o", write("out", "old"), preexec_fn=allow_small_files)
    assert "out: cannot write it: File too large" in message
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out", "old")]


def test_devices_and_pipes_are_written_in_place(films):
    assert "No space left" in refusal("recommend", films, "-o", "/dev/full")
    os.mkfifo("pipe")
    with subprocess.Popen([PROGRAM, "recommend", films, "-o", "pipe", "--quiet"]):
        assert parse(Path("pipe").read_bytes()) == rows("recommend", films)
    assert Path("pipe").is_fifo()


def test_a_link_and_permissions_survive(films):
    Path(write("real.tsv", "old")).chmod(0o640)
    Path("link.tsv").symlink_to("real.tsv")
    sparsum("recommend", films, "-o", "link.tsv")
    assert Path("link.tsv").is_symlink()
    assert Path("real.tsv").stat().st_mode & 0o777 == 0o640
    assert parse(Path("real.tsv").read_bytes()) == rows("recommend", films)


def test_a_bad_output_is_refused_before_the_work():
    assert "no/m: cannot write it" in refusal("factor", "never-read.csv", "-o", "no/m")


@pytest.mark.parametrize("option", ["-o", "--report"])
def test_an_input_is_never_written_over(option):
    path = write("t.csv", "a,b,1\n")
    assert "would destroy it" in refusal("info", path, option, "./t.csv", code=2)
    assert Path(path).read_text() == "a,b,1\n"


def test_a_split_that_fails_leaves_both_old_files():
    write("train.csv", "old")
    message = refusal("split", EXAMPLES / "ratings.csv", "--train", "train.csv", "--test", "/dev/full")
    assert "No space left" in message
    assert [file.read_text() for file in Path().iterdir()] == ["old"]


def test_a_file_of_a_10x_folder_is_an_input():
    Path("cells").mkdir()
    write("cells/barcodes.tsv", "AAA\n")
    assert "is an input" in refusal("info", "cells", "-o", "cells/barcodes.tsv", code=2)
