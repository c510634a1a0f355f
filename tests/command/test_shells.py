"""Completion in real shells, the manual page, and what a mistyped word is taken for."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from support import BUILD, EXAMPLES, refusal, sparsum, write

SHELLS = {
    "bash": ("bash --norc", "source <(sparsum --completion bash)"),
    "zsh": ("zsh -f", "autoload compinit; compinit -uD; source <(sparsum --completion zsh)"),
    "fish": ("fish --no-config", "sparsum --completion fish | source"),
}
TYPED = {
    "expl\t": "explore",
    "cluster da\t": "cluster data.csv",
    "cluster data.csv --mark\t": "cluster data.csv --markers",
    "explore data.csv --kind bas\t": "explore data.csv --kind baskets",
    "rules data.csv --sort le\t": "rules data.csv --sort leverage",
    "explore x -o da\t": "explore x -o data.csv",
}


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def read_until(terminal, pattern):
    seen = b""
    while not (found := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_words_and_files(shell, tmp_path):
    needs(shell)
    write("data.csv", "")
    (tmp_path / "echo").mkdir()
    write("echo/sparsum", '#!/bin/sh\necho "got: $*."\n')
    (tmp_path / "echo/sparsum").chmod(0o755)
    program, setup = SHELLS[shell]
    terminal, theirs = pty.openpty()
    settings = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
    with subprocess.Popen(
        ["setsid", "--ctty", *program.split()], stdin=theirs, stdout=theirs, stderr=theirs, env=settings
    ) as process:
        try:
            os.write(terminal, f'{setup}; export PATH="$PWD/echo:$PATH"; sparsum ready\n'.encode())
            read_until(terminal, rb"got: ready")
            for typed, meant in TYPED.items():
                os.write(terminal, f"sparsum {typed}\n".encode())
                assert read_until(terminal, rb"got: (.*?)=?\.\r")[1].decode() == meant
        finally:
            process.kill()
            os.close(terminal)
            os.close(theirs)


def test_the_manual_page_is_sound_and_has_all_of_the_help():
    needs("mandoc")
    write("sparsum.1", sparsum("--manual").stdout)
    lint = subprocess.run(
        ["mandoc", "-Tlint", "-Wwarning", "sparsum.1"], capture_output=True, text=True, check=False
    )
    assert [line for line in lint.stdout.splitlines() if "missing date" not in line] == []
    shown = subprocess.check_output(["mandoc", "-Tascii", "-Owidth=999", "sparsum.1"], text=True)
    words = " ".join(re.sub(".\b", "", shown).split())
    commands = re.findall(r"(?m)^  (\w+)  ", sparsum("--help").stdout.decode())
    assert commands[:3] == ["explore", "fit", "cluster"]
    for command in commands:
        for line in re.findall(r"(?m)^  .*", sparsum(command, "--help").stdout.decode()):
            assert " ".join(line.split()) in words


@pytest.mark.parametrize(
    ("arguments", "code", "meant"),
    [
        (["clustr"], 2, '"cluster"'),
        (["neighbours"], 2, '"neighbors"'),
        (["frobnicate"], 2, None),
        (["cluster", "x", "--lables", "y"], 2, "--labels"),
        (["rules", "x", "--min_support=3"], 2, "--min-support"),
        (["rules", "x", "--min-conf", "0.5"], 2, "--min-confidence"),
        (["rules", "x", "--zebra"], 2, None),
        (["info", EXAMPLES / "ratings.csv", "--columns", "usr,item"], 1, '"user"'),
        (["info", EXAMPLES / "ratings.csv", "--where", "raitng=5"], 1, '"rating"'),
        (["info", EXAMPLES / "ratings.csv", "--columns", "user,film"], 1, None),
    ],
)
def test_a_mistyped_word_is_answered_with_the_nearest(arguments, code, meant):
    assert re.findall(r"did you mean (.*)\?", refusal(*arguments, code=code)) == ([meant] if meant else [])
