"""Fails on an include that goes up a floor, across one, or in a circle; see docs/architecture.md."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the lowest. Any other folder is a method's, and stands on METHODS.
METHODS = "*"
FLOORS = [
    ["base"],
    ["runtime/threads"],
    ["runtime"],
    ["dist"],
    ["table/ids"],
    ["table"],
    ["model", "table/ranks", "table/cuda"],
    ["kernels", "io/text"],
    ["io/plugins"],
    ["kernels/algebra", "io/schema", "io/write"],
    ["io/arrow", "io/hdf5"],
    ["io/model", "io/names"],
    ["io/formats", "concepts/cbo"],
    [METHODS],
    ["knn", "cluster", "communities/cuda", "neighbors/cuda"],
    ["recommend"],
    ["fit"],
    ["explore"],
]
FOR_THE_COMMAND = re.compile(r"base/.*|runtime/option_table\.h")
MOST_FILES = 36
# What only the runtime may say.
RESERVED = re.compile(r"SPARSUM_CUDA|<<<|pragma omp parallel|cudaMalloc")


def floor_of(folder: str) -> int:
    floors = {name: number for number, names in enumerate(FLOORS) for name in names}
    return floors.get(folder, floors[METHODS])


def includes_of(file: Path) -> list[str]:
    return re.findall(r'#include "(.*/.*)"', file.read_text())


def faults_in(root: Path) -> list[str]:
    faults = []
    uses: dict[str, set[str]] = {}  # A source and its header count as one.
    for file in sorted((root / "src").rglob("*.*")):
        own = file.relative_to(root / "src")
        folder = str(own.parent)
        for other in map(Path, includes_of(file)):
            if other.parent != own.parent and floor_of(str(other.parent)) >= floor_of(folder):
                faults.append(f"src/{own} includes {other}, which is not on a lower floor")
            if other.with_suffix("") != own.with_suffix(""):
                uses.setdefault(str(own.with_suffix("")), set()).add(str(other.with_suffix("")))
        if not folder.startswith("runtime") and (found := RESERVED.search(file.read_text())):
            faults.append(f"src/{own} has {found[0]}, which is for the runtime")
    for place in (root / "src").glob("**/"):
        if (count := sum(file.is_file() for file in place.iterdir())) > MOST_FILES:
            faults.append(f"{place.relative_to(root)} has {count} files; split it")
    for file in sorted((root / "cli").rglob("*.[ch]")):
        hidden = (name for name in includes_of(file) if not FOR_THE_COMMAND.fullmatch(name))
        faults += [f"{file.relative_to(root)} includes {name}, which is the library's own" for name in hidden]
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as circle:
        faults.append(f"these include each other: {' <- '.join(circle.args[1])}")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(faults_in(Path(sys.argv[1]))) or None)
