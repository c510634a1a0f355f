"""No output harms an input or another output, and each is known to be writable before the work."""

import gzip
import json
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import CASES, EXAMPLES, PROGRAM, TIMEOUT, info, parse, refusal, rows, sparsum, write

RATINGS = EXAMPLES / "ratings.csv"
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root to act as other users")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refuse(*arguments, **options):
    before = everything()
    message = refusal(*arguments, code=2, **options)
    assert everything() == before
    return message


def shell(line, code=0, prefix=()):
    """`$0` is the command, and `$1` the example ratings."""
    done = subprocess.run(
        [*prefix, "sh", "-c", line, PROGRAM, RATINGS], capture_output=True, timeout=TIMEOUT, check=False
    )
    assert done.returncode == code, done.stderr
    return done


@pytest.mark.parametrize(
    "command",
    [
        "info IN -o OUT",
        "factor t --test IN -o OUT",
        "knn IN -o m --report OUT",
        "predict t IN -o OUT",
        "recommend IN -o OUT",
        *(f"recommend t --{option} IN -o OUT" for option in ("history", "exclude", "only", "names")),
        "split IN --train OUT --test b",
        "split IN --train a --test OUT",
    ],
)
def test_no_name_of_an_input_is_an_output(command):
    write("t", "a,b\n")
    Path("hard").hardlink_to(write("IN", "a,b\n"))
    Path("soft").symlink_to("IN")
    Path("here").symlink_to(".")
    for output in ("IN", "hard", "soft", "here/soft"):
        assert "is an input" in refuse(*command.replace("OUT", output).split())


@pytest.mark.parametrize("line", ["info t >> t", "info - -o t < t", "info t -o /dev/stdout >> t"])
def test_the_standard_streams_count(line):
    write("t", "a,b\n")
    assert b"is an input" in shell(f'"$0" {line}', code=2).stderr
    assert Path("t").read_text() == "a,b\n"


@pytest.mark.parametrize("name", ["matrix.mtx", "features.tsv", "genes.tsv", "barcodes.tsv", "peaks.bed"])
def test_no_output_is_read_as_a_part_of_a_10x_folder(name):
    shutil.copytree(CASES / "tenx", "cells")
    Path("link").symlink_to(f"cells/GSM2_{name}")
    for output in (f"cells/{name}", f"cells/{name}.gz", f"cells/../cells/GSM1_{name}", "link"):
        assert "is an input" in refuse("info", "cells/", "--report", output)
    sparsum(
        "info", "cells", "-o", name.replace("matrix.mtx", "barcodes.tsv"), "--report", f"cells/{name}.json"
    )


@pytest.mark.parametrize("exists", [True, False])
def test_a_10x_folder_may_link_to_files_elsewhere(exists):
    shutil.copytree(CASES / "tenx", "cells")
    Path("cells/peaks.bed.gz").symlink_to("../far")
    if exists:
        write("far", "old")
    assert "is an input" in refuse("nmf", "cells", "--rank", 1, "-o", "far")


@pytest.mark.parametrize(
    ("first", "second"), [("a", "b"), ("b", "a"), ("a", "c"), ("b", "d/../b"), ("-", "-")]
)
def test_two_outputs_are_two_files(first, second):
    Path("d").mkdir()
    Path("a").symlink_to("b")
    Path("c").symlink_to("d/../a")
    assert "same file" in refuse("split", RATINGS, "--train", first, "--test", second)
    assert "same file" in refuse("knn", RATINGS, "-o", first, "--report", second)


@pytest.mark.parametrize(
    "line",
    [
        'info "$1" --report out > out',
        'nmf "$1" --rank 1 -o out > out',
        'split "$1" --train - --test out > out',
        'split "$1" --train - --test /dev/stdout',
    ],
)
def test_standard_output_is_one_of_the_outputs(line):
    assert b"same file" in shell(f'"$0" {line}', code=2).stderr


@pytest.mark.parametrize("report", ["-", "/dev/stdout"])
def test_a_report_may_follow_the_result(report):
    shell(f'"$0" info "$1" --report {report} > out')
    result, brace, rest = Path("out").read_text().partition("{")
    assert result.startswith("property\tvalue\n")
    assert json.loads(brace + rest)["rows"] > 0


def test_a_closed_stream_lends_its_number_to_no_file():
    shell('"$0" split "$1" --train a --test b 2>&-')
    sparsum("split", RATINGS, "--train", "c", "--test", "d")
    assert Path("a").read_bytes() == Path("c").read_bytes()
    assert b"standard output: cannot write it" in shell('"$0" info never-read >&-', code=1).stderr


@pytest.mark.parametrize(
    ("command", "endings"),
    [
        (
            "communities never-read -o",
            "svg.gz dot DOT html csv.xz json.gz parquet.zst png xlsx json",
        ),
        ("split never-read --train a --test", "svg bz2"),
        ("lattice never-read -o", "html pdf svg.gz"),
        ("factor never-read -o", "csv svg html parquet gz"),
        ("info never-read --report", "csv svg html json.gz"),
    ],
)
def test_an_ending_that_cannot_be_written_is_refused(command, endings):
    for ending in endings.split():
        assert "doesn't write" in refuse(*command.split(), f"x.{ending}")


@pytest.mark.parametrize("name", ["x.txt", "x.out", "x", "x.svg.tsv", "a.svg/x"])
def test_any_other_ending_gives_tabs(name):
    Path("a.svg").mkdir()
    sparsum("info", RATINGS, "-o", name)
    assert parse(Path(name).read_bytes()) == rows("info", RATINGS)


@pytest.mark.parametrize(
    "path", ["x" * 300, "loop", "astray", "folder", "new/", "file/x"], ids=lambda p: p[:9]
)
def test_an_output_that_cannot_be_written_is_found_first(path):
    Path("loop").symlink_to("loop")
    Path("astray").symlink_to("no/folder")
    Path("folder").mkdir()
    write("file", "")
    assert "cannot write it" in refusal("info", "never-read", "-o", path)


@as_root
def test_a_replaced_file_keeps_its_owner_and_mode():
    os.chown(write("out", "old"), 1234, 5678)
    Path("out").chmod(0o604)
    sparsum("knn", RATINGS, "-o", "out")
    new = Path("out").stat()
    assert (new.st_uid, new.st_gid, stat.S_IMODE(new.st_mode)) == (1234, 5678, 0o604)
    assert info("out")["kind"] == "knn"


@pytest.fixture
def as_nobody(monkeypatch):
    """Runs `info` as another user, in a folder of root's that this user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        Path().chmod(0o755)
        Path("bin").mkdir()
        for file in (Path(PROGRAM), *Path(PROGRAM).parent.glob("lib*.so.?")):
            shutil.copy(file, "bin")
        yield lambda output, data: subprocess.run(
            ["bin/sparsum", "info", "-", "-o", output],
            input=data,
            capture_output=True,
            check=False,
            user=NOBODY,
            group=NOBODY,
            extra_groups=[],
        )


@as_root
@pytest.mark.parametrize("folder_mode", [0o755, 0o1777], ids=["closed", "sticky"])
def test_a_writable_file_in_another_users_folder(as_nobody, folder_mode):
    Path().chmod(folder_mode)
    Path(write("out", "old" * 1000)).chmod(0o666)
    assert as_nobody("out", b"a,b,1e39\n").returncode == 1
    assert Path("out").read_text() == "old" * 1000
    assert as_nobody("out", b"a,b\n").returncode == 0
    assert Path("out").read_bytes() == sparsum("info", "-", input=b"a,b\n").stdout
    assert Path("out").stat().st_uid == 0
    assert sorted(path.name for path in Path().iterdir()) == ["bin", "out"]


@as_root
def test_what_a_user_may_not_write_is_found_first(as_nobody):
    os.mkfifo("pipe", 0o644)
    for path in (write("out", "old"), "new", "pipe"):
        assert b"cannot write it: Permission denied" in as_nobody(path, b"a,b,1e39\n").stderr


@as_root
def test_another_group_gains_nothing(as_nobody):
    Path().chmod(0o777)
    os.chown(write("out", "old"), NOBODY, 5678)
    Path("out").chmod(0o660)
    assert as_nobody("out", b"a,b\n").returncode == 0
    assert stat.S_IMODE(Path("out").stat().st_mode) == 0o600


def test_a_bind_mount_gets_its_result():
    private = ["unshare", "--map-root-user", "--mount"]
    write("real", "old" * 100_000)
    write("out", "")
    if shell(f"{' '.join(private)} mount --bind real out || echo no").stdout:
        pytest.skip("this user cannot mount")
    shell('mount --bind real out && "$0" knn "$1" -o out', prefix=private)
    sparsum("knn", RATINGS, "-o", "plain")
    assert Path("real").read_bytes() == Path("plain").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["out", "plain", "real"]


def preloading(source):
    """An environment in which these C functions replace the system's."""
    write("mock.c", "#define _GNU_SOURCE\n#include <errno.h>\n" + source)
    subprocess.run(["cc", "-shared", "-fPIC", "mock.c", "-o", "mock.so"], check=True)
    return os.environ | {"LD_PRELOAD": str(Path("mock.so").resolve())}


@pytest.mark.parametrize(
    ("function", "cause", "harmless"),
    [
        ("fsync", "EINVAL", True),
        ("fsync", "ENOTSUP", True),
        ("rename", "EBUSY", True),
        ("rename", "EXDEV", True),
        ("linkat", "EPERM", True),
        ("fsync", "EIO", False),
        ("rename", "ENOSPC", False),
    ],
)
def test_a_file_system_that_refuses_is_not_one_that_fails(function, cause, harmless):
    sparsum("knn", RATINGS, "-o", "plain")
    environment = preloading(f"int {function}() {{ errno = {cause}; return -1; }}")
    sparsum("knn", RATINGS, "-o", write("out", "old"), env=environment, code=int(not harmless))
    assert Path("out").read_bytes() == (Path("plain").read_bytes() if harmless else b"old")
    assert not list(Path().glob(".*"))


CHANGES = {
    "grows": 'pwrite(other, "x,y\\n", 4, lseek(other, 0, SEEK_END))',
    "shrinks": "ftruncate(other, 40)",
    "is overwritten": 'pwrite(other, "7", 1, 100)',
}


def after_the_second_read(action):
    return preloading(f"""
        #include <fcntl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        ssize_t pread(int file, void *to, size_t count, off_t at) {{
            static int reads;
            ssize_t got = syscall(SYS_pread64, file, to, count, at);
            int other = ++reads == 2 ? open("t", O_WRONLY) : -1;
            if (other >= 0)
                {action};
            return got;
        }}""")


def long_table(pack=bytes):
    os.utime(write("t", pack("".join(f"u{n},i{n * n % 9973}\n" for n in range(100_000)).encode())), (1, 1))
    return "t"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_while_it_is_read(change, pack):
    message = refusal("info", long_table(pack), "--threads", 1, env=after_the_second_read(CHANGES[change]))
    assert "t: the file changed while it was read" in message


def test_a_file_that_is_only_removed_is_read_whole():
    assert info(long_table(), "--threads", 1, env=after_the_second_read('unlink("t")'))["rows"] == "100000"
    assert not Path("t").exists()
