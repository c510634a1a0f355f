"""The `sparsum` command, which is a program beside the library."""

import os
import signal
import sys

from sparsum._native import FOLDER


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and a program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(FOLDER / "sparsum", ["sparsum", *sys.argv[1:]])


if __name__ == "__main__":
    main()
