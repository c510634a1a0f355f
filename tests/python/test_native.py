"""The package beside the C header, and how it behaves in a process."""

import ctypes
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import sparsum
from sparsum._native import STRUCTS
from support import EXAMPLES, ROOT

FILMS = EXAMPLES / "ratings.csv"


def test_the_structs_are_the_headers():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include" / "sparsum.h").read_text(), flags=re.DOTALL)
    checks = []
    for name, struct in STRUCTS.items():
        body = re.search(rf"struct sparsum_{name} \{{(.*?)\}}", header, re.DOTALL)[1]
        body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body, flags=re.DOTALL)
        fields = [(field, kind) for field, kind in struct._fields_ if field != "padding"]
        assert re.findall(r"(\w+)(?:\[\w+\])?[,;]", body) == [field for field, _ in fields]
        checks.append(f"sizeof(sparsum_{name}) == {ctypes.sizeof(struct)}")
        for field, kind in fields:
            member = f"((sparsum_{name} *)0)->{field}"
            checks.append(f"offsetof(sparsum_{name}, {field}) == {getattr(struct, field).offset}")
            checks.append(f"sizeof({member}) == {ctypes.sizeof(kind)}")
            checks.append(f"_Generic({member}, double: 1, default: 0) == {int(kind is ctypes.c_double)}")
    program = '#include "sparsum.h"\n' + "".join(f'_Static_assert({check}, "");\n' for check in checks)
    subprocess.run(
        ["cc", "-fsyntax-only", "-I", ROOT / "include", "-xc", "-"], input=program.encode(), check=True
    )


def test_importing_needs_only_numpy():
    code = "import sys, sparsum; assert not {'sklearn', 'scipy', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def endless_fit(**options):
    sparsum.MatrixFactorization(iterations=2**31 - 1, device="cpu", **options).fit(FILMS)


def test_ctrl_c_ends_a_call():
    began = threading.Event()

    def interrupt_once(*_):
        if not began.is_set():
            began.set()
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        endless_fit(progress=interrupt_once)
    assert len(sparsum.neighbors(FILMS, 1)) == 24


def test_a_second_ctrl_c_waits_for_the_worker():
    left = threading.Event()

    def interrupt_twice(*_):
        if not left.is_set():
            for _ in range(2):
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(0.2)
            left.set()

    with pytest.raises(KeyboardInterrupt):
        endless_fit(progress=interrupt_twice)
    assert left.is_set()


def test_saving_at_exit():
    code = "import atexit, sparsum; atexit.register(sparsum.NMF(1).fit([[1, 2]]).save, 'm')"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert sparsum.load("m").kind == "nmf"


def test_progress(capsys):
    with pytest.raises(ZeroDivisionError):
        endless_fit(progress=lambda stage, _: 1 / (stage != "fitting"))
    sparsum.NMF(2, progress=True).fit([[1, 2], [3, 1]])
    assert "preparing" in capsys.readouterr().err


def test_threads_share_a_table_and_a_model(device):
    table = sparsum.read(FILMS)
    model = sparsum.MatrixFactorization(4).fit(table).model_

    def work(_):
        return list(model.recommend(device=device)), list(sparsum.neighbors(table, device=device))

    with ThreadPoolExecutor(4) as pool:
        assert all(found == work(0) for found in list(pool.map(work, range(8))))


def count_neighbors():
    return len(sparsum.neighbors(scipy.sparse.csr_array(np.eye(600) + 1), 3, threads=4, device="cpu"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child():
    assert count_neighbors() == 1800
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_neighbors).get(60) == 1800
