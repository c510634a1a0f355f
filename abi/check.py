"""Holds the public C API against its record, abi/sparsum.abi. With --record, also brings that up to date."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "abi" / "sparsum.abi"
HEADER = ROOT / "include" / "sparsum.h"
LIBRARY = ROOT / "build" / "libsparsum.so"
# Callers allocate these without saying their size, so they cannot grow.
FIXED = {"sparsum_error", "sparsum_id_buffer", "sparsum_parcel", "sparsum_text"}


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def exported(library: Path) -> list[str]:
    return output_of("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()


def describe(header: Path, functions: list[str], place: Path) -> str:
    """The API in libabigail's format.

    It is read from a probe with a pointer to each function. So the library needs no debugging information,
    and what is opaque in the header stays so.
    """
    shutil.copy(header, place / "api.h")
    pointers = "".join(f"__typeof__({name}) *to_{name} = 0;\n" for name in functions)
    (place / "probe.c").write_text('#include "api.h"\n' + pointers)
    output_of("gcc", "-g", "-shared", "-fPIC", "probe.c", "-o", "probe.so", cwd=place)
    omitted = ["corpus-path", "comp-dir-path", "show-locs", "elf-needed", "architecture"]
    options = [f"--no-{part}" for part in omitted]
    return output_of("abidw", *options, "--type-id-style", "hash", "probe.so", cwd=place)


def without_additions(new: str, old: str) -> str:
    """Takes out new enumerators, and new fields that start after a struct's old end.

    A suppression rule would not do: abidiff then passes over the struct's other changes too.
    """
    before, after = ElementTree.fromstring(old), ElementTree.fromstring(new)
    known = {each.get("name") for each in before.iter("enumerator")}
    for enum in after.iter("enum-decl"):
        for enumerator in enum.findall("enumerator"):
            if enumerator.get("name") not in known:
                enum.remove(enumerator)
    sizes = {each.get("name"): each.get("size-in-bits") for each in before.iter("class-decl")}
    for struct in after.iter("class-decl"):
        size = sizes.get(struct.get("name"))
        if size is None or struct.get("name") in FIXED:
            continue
        for field in struct.findall("data-member"):
            if int(field.attrib["layout-offset-in-bits"]) >= int(size):
                struct.remove(field)
                struct.set("size-in-bits", size)
    return ElementTree.tostring(after, encoding="unicode")


def breaks(old: str, new: str, place: Path) -> str:
    """What would break a program, compiled or as source; empty if nothing does."""
    (place / "old.abi").write_text(old)
    (place / "new.abi").write_text(without_additions(new, old))
    command = ["abidiff", "--harmless", "--no-added-syms", "--no-default-suppression", "old.abi", "new.abi"]
    done = subprocess.run(command, cwd=place, check=False, stdout=subprocess.PIPE, text=True)
    return done.stdout or "abidiff has failed" if done.returncode else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    recording = parser.parse_args().record
    old = RECORD.read_text()
    with tempfile.TemporaryDirectory() as folder:
        new = describe(HEADER, exported(LIBRARY), Path(folder))
        if broken := breaks(old, new, Path(folder)):
            sys.exit(f"{broken}\nThis breaks the recorded API.")
        if recording:
            RECORD.write_text(new)
        elif breaks(new, old, Path(folder)):
            sys.exit("The API has grown. Record it with: python3 abi/check.py --record")


if __name__ == "__main__":
    main()
