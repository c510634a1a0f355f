"""Nothing that a file or a command line holds can command the terminal through a message."""

import os
import unicodedata

import pytest
from support import EXAMPLES, sparsum, write

NASTY = os.fsdecode(b"a\x1b]0;x\x07\nforged\r\xc2\x9b\xc3\xa9\x9b\xe2\x80\xaez")
SHOWN = r"a\x1b]0;x\x07\x0aforged\x0d\xc2\x9bé\x9b\xe2\x80\xaez"


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("info NAME", 0),
        ("info good -o NAME.tsv", 0),
        ("knn good -o NAME.m", 0),
        ("info NAME.absent", 1),
        ("info NAME.bad", 1),
        ("info good -o NAME/x", 1),
        ("neighbors good --names NAME.absent", 1),
        ("neighbors good --id NAME", 1),
        ("info NAME -o NAME", 2),
        ("devices NAME", 2),
        ("info good --NAME", 2),
        ("info good --threads NAME", 2),
        ("NAME", 2),
    ],
)
def test_control_characters_are_escaped(words, code):
    write("good", (EXAMPLES / "ratings.csv").read_bytes())
    write(NASTY, "a,b\n")
    write(NASTY + ".bad", "a,b,1\nc,d,1e39\n")
    said = sparsum(*(word.replace("NAME", NASTY) for word in words.split()), code=code).stderr.decode()
    assert SHOWN in said
    assert {character for character in said if unicodedata.category(character)[0] == "C"} == {"\n"}


def test_a_summary_keeps_its_own_lines():
    first, second, *_ = sparsum("info", write(NASTY, "a,b\n")).stderr.decode().splitlines()
    assert first.startswith(f"read {SHOWN}: ")
    assert second.startswith("  table: ")


def test_a_long_name_leaves_room_for_the_cause():
    assert sparsum("info", "/".join(["\x01" * 200] * 5), code=1).stderr.endswith(
        b"No such file or directory\n"
    )
