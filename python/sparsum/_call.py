"""A context of the library, and its errors as exceptions."""

from __future__ import annotations

import errno
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_void_p, cast
from typing import Any

from sparsum._errors import DeviceError, FileError, InputError, MissingFileError
from sparsum._native import TABLES, Error, Handle, ProgressCallback, library, struct

Progress = Callable[[str, float], object]

# Where Python has other words than the tables of options give.
SPELLINGS = {
    "--count": "count()",
    "--forget-users": "forget_users=True",
    "--separator tab": r'separator="\t"',
    "--separator space": 'separator=" "',
}


def spell(flag: str, table: str) -> str:
    """An option as the command takes it, such as `--format dense`, as a keyword: of this table, or else of
    the first that has it."""
    if flag in SPELLINGS:
        return SPELLINGS[flag]
    dashed, _, value = flag.partition(" ")
    name = dashed.lstrip("-").removeprefix("no-").replace("-", "_")
    known = (pair for own in (TABLES.get(table, {}), *TABLES.values()) for pair in own.items())
    keyword, option = next((pair for pair in known if pair[1].name == name), (name, None))
    if option and option.type in ("flag", "choice"):
        return f"{keyword}={not dashed.startswith('--no-')}"
    text = value.strip("\"'")
    return f'{keyword}="{text}"' if text and not (option and option.highest) else f"{keyword}={text}"


def check(name: str, *arguments: Any) -> None:
    """Calls a function whose last argument is the error."""
    error = Error()
    if not (status := getattr(library, f"sparsum_{name}")(*arguments, byref(error))):
        return
    text = bytearray(error.message)
    code, count, *places = memoryview(bytes(error)[-64:]).cast("H")  # error_details, in src/base/error.h
    for at in reversed(range(count)):
        place = slice(*places[2 * at : 2 * at + 2])
        flag = text[place].decode(errors="replace")
        no_format = flag == "--format baskets" and "arrow" in name  # of a frame
        text[place] = ("a list of baskets in place of a frame" if no_format else spell(flag, name)).encode()
    message = text.decode(errors="replace")
    if status in (1, 2):
        raise InputError(message, error.line)
    if status == 3:
        failure = (MissingFileError if code == errno.ENOENT else FileError)(message)
        failure.errno = code or None
        raise failure
    raise {4: MemoryError, 5: DeviceError, 6: KeyboardInterrupt}[status](message)


def path_of(path: str | bytes | os.PathLike[str]) -> bytes:
    if b"\0" in (spelt := os.fsencode(path)):
        raise InputError("a path cannot hold a zero byte")
    return spelt


def refuse_overwriting(output: bytes, source: bytes) -> None:
    """`source` is a file or folder that the data came from."""
    if os.path.exists(source) and library.sparsum_would_overwrite(output, source):  # noqa: PTH110
        raise InputError(
            f"{os.fsdecode(output)!r} is an input, or would be read as a part of one, and writing to it "
            "would destroy it; choose another name for the output"
        )


def usage_of(context: Handle) -> dict[str, Any]:
    used = library.sparsum_context_usage(context).contents
    found = {name: getattr(used, name) for name, _ in used._fields_}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in found.items()}


class ProgressLine:
    def __init__(self) -> None:
        self._next = 0.0

    def __call__(self, stage: str, fraction: float) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + 0.1
            line = f"{stage} {fraction:.0%}" if fraction >= 0 else stage
            print(f"\r{line:30}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        print(f"\r{'':30}\r", end="", file=sys.stderr, flush=True)


class Call:
    """One use of the library. The main thread hands the work to another, so that it stays free for Ctrl-C."""

    def __init__(self, device: str = "auto", progress: bool | Progress = False, **options: Any) -> None:
        if unknown := options.keys() - TABLES["context"].keys():
            from difflib import get_close_matches  # only a mistake needs it

            known = {name for table in TABLES.values() for name in table} - unknown
            near = get_close_matches(min(unknown), known, 1, 0.8)
            guess = f"; did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"there is no option {min(unknown)!r}{guess}")
        self._progress = ProgressLine() if progress is True else progress
        self._failure: BaseException | None = None
        self._callback = ProgressCallback(self._report) if progress else ProgressCallback()
        self._options = struct(
            "context_options", device=device, on_progress=cast(self._callback, c_void_p), **options
        )
        self.context = Handle("context")
        check("context_new", byref(self._options), byref(self.context))

    def _report(self, _: object, state: Any) -> bool:
        try:
            if self._progress:
                self._progress(state.contents.stage.decode(), state.contents.fraction)
        except BaseException as failure:
            self._failure = failure
        return self._failure is not None

    def __enter__(self) -> Call:
        return self

    def __exit__(self, *_: object) -> None:
        self.context.close()
        if isinstance(self._progress, ProgressLine):
            self._progress.clear()

    def run(self, name: str, *arguments: Any) -> None:
        try:
            if threading.current_thread() is (main := threading.main_thread()) and main.is_alive():
                self._run_aside(name, arguments)
            else:
                check(name, *arguments)
        except KeyboardInterrupt:
            if self._failure:
                raise self._failure from None
            raise

    def _run_aside(self, name: str, arguments: tuple[Any, ...]) -> None:
        """Nothing may be freed while the worker uses it, so after Ctrl-C this waits for it, or keeps it
        from starting."""
        begun, done = threading.Lock(), threading.Event()
        failures: list[BaseException] = []

        def work() -> None:
            try:
                if begun.acquire(blocking=False):
                    check(name, *arguments)
            except BaseException as failure:
                failures.append(failure)
            done.set()

        try:
            try:
                threading.Thread(target=work).start()
            except RuntimeError:  # The system has no thread left, so Ctrl-C waits for the end.
                work()
            # A signal need not end a wait: polars has them restarted, and any thread may get it.
            while not done.wait(0.05):
                pass
        except BaseException:
            if not begun.acquire(blocking=False):
                while not done.is_set():
                    with suppress(BaseException):
                        library.sparsum_context_cancel(self.context)
                        done.wait()
            raise
        if failures:
            raise failures.pop()

    def make(self, kind: str, name: str, *arguments: Any) -> Handle:
        """For a function of the context whose last output is a table, a model or a result."""
        made = Handle(kind)
        self.run(name, self.context, *arguments, byref(made))
        return made

    @property
    def usage(self) -> dict[str, Any]:
        """Where the calls ran, and their seconds and bytes."""
        return usage_of(self.context)
