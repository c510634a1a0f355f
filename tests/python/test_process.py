"""The library as a guest in a process: stalled pipes, forks, threads, and the files that it was given."""

import fcntl
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import sparsum
from support import BUILD, CASES, EXAMPLES, TIMEOUT

FILMS = EXAMPLES / "ratings.csv"


def interrupt(call):
    """A call that Ctrl-C doesn't end would never return, so it gets a process that can be killed."""

    def attempt():
        signal.siginterrupt(signal.SIGINT, False)  # as importing polars leaves it
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            call()

    child = multiprocessing.get_context("fork").Process(target=attempt)
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork")
class TestCtrlCOnAStalledPipe:
    @pytest.fixture
    def pipe(self):
        os.mkfifo("pipe")
        return "pipe"

    @pytest.fixture
    def other_end(self, pipe):
        descriptor = os.open(pipe, os.O_RDWR)
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 4096)
        yield descriptor
        os.close(descriptor)

    @pytest.fixture
    def model(self):
        return sparsum.MatrixFactorization(64, iterations=1, device="cpu").fit(FILMS)

    def test_without_a_writer(self, pipe):
        interrupt(lambda: sparsum.read(pipe))

    @pytest.mark.parametrize("start", [b"", b"a,b\n", b"\x1f\x8b\x08", b"\xff\xfea\0"])
    def test_with_a_silent_writer(self, pipe, other_end, start):
        os.write(other_end, start)
        interrupt(lambda: sparsum.read(pipe))

    def test_on_standard_input(self):
        interrupt(lambda: (os.dup2(os.pipe()[0], 0), sparsum.read("-")))

    def test_without_a_reader(self, pipe, model):
        interrupt(lambda: model.save(pipe))

    def test_with_a_reader_that_does_not_read(self, pipe, other_end, model):
        interrupt(lambda: model.save(pipe))

    def test_on_standard_output(self, other_end, model):
        interrupt(lambda: (os.dup2(other_end, 1), model.save("-")))


def python(code, **options):
    subprocess.run([sys.executable, "-c", code], check=True, timeout=TIMEOUT, **options)


@pytest.mark.parametrize(
    "trap",
    [
        "reading, writing = os.pipe(); os.close(reading); os.dup2(writing, 1); path = '-'",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); path = 'm'",
    ],
)
def test_a_failed_write_raises_no_fatal_signal(trap):
    python(f"""
import os, resource, signal, sparsum
model = sparsum.load({str(CASES.parent / "models" / "nmf.v1.sparsum")!r})
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
{trap}
try:
    model.save(path)
except sparsum.FileError:
    os._exit(0)
os._exit(1)
""")


def count_concepts():
    crosses = np.random.default_rng(1).random((300, 40)) < 0.4
    return sparsum.concepts(crosses, threads=4, device="cpu").count()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_concepts_in_a_forked_child():
    count = count_concepts()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_concepts).get(60) == count


def test_a_call_when_python_can_start_no_thread(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert sparsum.read(np.eye(3)).shape == (3, 3)


def test_a_programs_own_openmp_stays_its_own():
    Path("own.c").write_text("""
        #include <omp.h>
        #include "sparsum.h"
        int main(int argc, char **argv) {
            int right = 0;
            #pragma omp parallel num_threads(3) reduction(+ : right)
            {
                sparsum_context_options options;
                sparsum_context_options_init(&options, sizeof options);
                options.threads = 2;
                options.device = "cpu";
                sparsum_context *context;
                sparsum_table *table;
                sparsum_model *model;
                right = !sparsum_context_new(&options, &context, 0) &&
                        !sparsum_table_read(context, argv[1], 0, &table, 0) &&
                        !sparsum_factor(context, table, 0, &model, 0) &&
                        omp_get_level() == 1 && omp_get_team_size(1) == 3 && omp_get_num_threads() == 3;
            }
            return right != 3;
        }""")
    linking = [f"-L{BUILD}", "-lsparsum", f"-Wl,-rpath,{BUILD}"]
    subprocess.run(["cc", "-fopenmp", f"-I{EXAMPLES.parent}/include", "own.c", *linking], check=True)
    subprocess.run(["./a.out", FILMS], check=True, timeout=TIMEOUT)


@pytest.mark.parametrize("prepare", [str, sparsum.read, lambda path: sparsum.split(path)[0]])
def test_a_model_is_not_saved_over_its_data(prepare, monkeypatch):
    fitted = sparsum.KNN().fit(prepare(shutil.copy(FILMS, "t.csv")))
    Path("other").mkdir()
    monkeypatch.chdir("other")
    Path("link").symlink_to("../t.csv")
    for path in ("../t.csv", "link"):
        with pytest.raises(sparsum.InputError, match="is an input"):
            fitted.save(path)
    assert Path("link").read_bytes() == FILMS.read_bytes()
    fitted.save("t.csv")


def test_a_model_is_not_saved_as_a_file_of_its_folder():
    fitted = sparsum.NMF(1).fit(shutil.copytree(CASES / "tenx", "cells"))
    with pytest.raises(sparsum.InputError, match="is an input"):
        fitted.save("cells/matrix.mtx.gz")
    fitted.save("cells/parts.sparsum")
