"""gzip and zstd, in and out. The oracles are Python's zlib and pyarrow's zstd."""

import gzip
import random
import struct
import zlib
from pathlib import Path

import pyarrow as pa
import pytest
from support import CASES, EXAMPLES, info, refusal, sparsum, write

RATINGS = EXAMPLES / "ratings.csv"
COMPRESS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
ENDINGS = {"gzip": "gz", "zstd": "zst"}
each_kind = pytest.mark.parametrize("kind", COMPRESS)


def decompressed(path, kind):
    return pa.CompressedInputStream(str(path), kind).read()


def source(data, piped):
    return ("-", {"input": data}) if piped else (write("t", data), {})


@pytest.fixture(scope="module")
def log():
    """10 MB, which shrinks to a half at first and to almost nothing later."""
    draw = random.Random(1)
    varied = (f"u{draw.getrandbits(40):x},i{draw.getrandbits(12)},{n % 5 + 1}\n" for n in range(250_000))
    return ("user,item,rating\n" + "".join(varied) + "same,same,1\n" * 400_000).encode()


def records(path, *options, **more):
    """Every record, in the file's order."""
    sparsum("split", path, "--by", "random", "--train", "a", "--test", "b", *options, **more)
    return Path("a").read_bytes(), Path("b").read_bytes()


def members(data, kind, sizes):
    draw, at = random.Random(2), 0
    while at < len(data):
        size = draw.choice(sizes)
        yield COMPRESS[kind](data[at : at + size])
        at += size


@each_kind
@pytest.mark.parametrize("sizes", [[1 << 30], [65_280], [0, 1, 700, 40_000, 300_000, 3_000_000]], ids=len)
def test_members_of_any_size_give_the_plain_records(log, kind, sizes):
    expected = records(write("plain", log))
    data = b"".join(members(log, kind, sizes))
    for threads, piped in ((1, False), (2, True), (7, False)):
        path, options = source(data, piped)
        assert records(path, "--threads", threads, **options) == expected


def deflated(data, flushes):
    """One member whose blocks are of every kind: stored, with fixed codes, and with their own."""
    draw, stream, at = random.Random(3), b"", 0
    while at < len(data):
        size = draw.choice(flushes)
        level, strategy = draw.choice([(0, 0), (6, zlib.Z_FIXED), (1, zlib.Z_RLE), *[(1, 0), (6, 0)] * 4])
        packer = zlib.compressobj(level, wbits=-15, strategy=strategy, zdict=data[max(at - 32768, 0) : at])
        stream += packer.compress(data[at : at + size]) + packer.flush(zlib.Z_SYNC_FLUSH)
        at += size
    return gzip.compress(b"")[:10] + stream + b"\3\0" + struct.pack("<II", zlib.crc32(data), len(data))


@pytest.fixture(scope="module")
def text():
    """20 MB, in which most bytes are copies of copies."""
    draw = random.Random(4)
    lines = (f"usér-{draw.getrandbits(16)},item-{draw.getrandbits(9)},{n % 5}\n" for n in range(900_000))
    return ("user,item,rating\n" + "".join(lines)).encode()


class TestLongMembersInSeveralParts:
    @pytest.mark.parametrize("flushes", [[1 << 21], [10, 3000, 100_000]], ids=len)
    def test_they_give_the_plain_records(self, text, flushes):
        data = deflated(text[:15_000_000], flushes) + gzip.compress(text[15_000_000:], 1)
        assert gzip.decompress(data) == text
        expected = records(write("plain", text))
        for threads, piped in ((6, True), (16, False)):
            path, options = source(data, piped)
            assert records(path, "--threads", threads, **options) == expected

    def test_blocks_in_a_header_are_no_blocks(self, text):
        decoy = gzip.compress(b"".join(b"intruder,%d,1\n" % n for n in range(20_000)), 1)[10:]
        extra = struct.pack("<H2sH", len(decoy) + 4, b"XX", len(decoy)) + decoy
        data = b"".join(m[:3] + b"\4" + m[4:10] + extra + m[10:] for m in members(text, "gzip", [1_500_000]))
        assert records(write("t", data), "--threads", 16) == records(write("plain", text))

    @pytest.mark.parametrize("threads", [1, 8])
    def test_garbled_text_is_blamed_on_the_damage(self, text, threads):
        garbled = text[:50_000] + b",,," + text[50_003:]
        data = gzip.compress(garbled, 1)
        assert "fields where 3 are expected" in refusal("info", write("t", data), "--threads", threads)
        data = data[:-8] + struct.pack("<II", zlib.crc32(text), len(text))
        assert "t: the gzip data is damaged" in refusal("info", write("t", data), "--threads", threads)

    def test_damage_is_found(self, text):
        whole = gzip.compress(text, 1)
        assert "the gzip data is cut short" in refusal("info", write("t", whole[:3_000_000]), "--threads", 16)
        for at in (-6, -2):  # the checksum and the length
            data = bytearray(whole)
            data[at] ^= 1
            assert "the gzip data is damaged" in refusal("info", write("t", data), "--threads", 16)


def test_bytes_that_only_look_like_a_member_are_no_member(log):
    """Each member's extra field holds a whole member, with a line that the file doesn't have."""
    decoy = gzip.compress(b"intruder,intruder,1\n")
    extra = struct.pack("<H2sH", len(decoy) + 4, b"XX", len(decoy)) + decoy
    data = b"".join(m[:3] + b"\4" + m[4:10] + extra + m[10:] for m in members(log, "gzip", [9_000]))
    assert gzip.decompress(data) == log
    assert records(write("t", data), "--threads", 5) == records(write("plain", log))


def test_a_long_gzip_header_with_every_field():
    header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\4\0XX\0\0" + b"n" * 400_000 + b"\0a comment\0"
    header += struct.pack("<H", zlib.crc32(header) & 0xFFFF)
    assert info(write("t", header + gzip.compress(RATINGS.read_bytes())[10:])) == info(RATINGS)


def test_zstd_may_start_with_a_frame_to_skip():
    skipped = struct.pack("<II", 0x184D2A50, 4) + b"size"
    assert info(write("t", skipped + COMPRESS["zstd"](RATINGS.read_bytes()))) == info(RATINGS)


@each_kind
def test_a_file_that_is_cut_anywhere_is_refused(kind):
    data = COMPRESS[kind](b"user,item\na,1\nb,2\n")
    for length in range(4, len(data)):
        assert f"the {kind} data is cut short" in refusal("info", write("t", data[:length]))


@pytest.mark.parametrize("damaged", [0, 70, -1])
def test_a_wrong_checksum_is_found_in_any_member(log, damaged):
    parts = [bytearray(member) for member in members(log, "gzip", [65_280])]
    parts[damaged][-6] ^= 1
    assert "the gzip data is damaged" in refusal("info", write("t", b"".join(parts)), "--threads", 4)


@each_kind
@pytest.mark.parametrize("piped", [False, True])
class TestWhatFollowsAMember:
    @pytest.mark.parametrize("between", [b"", b"\n", bytes(300_000)], ids=len)
    def test_members_and_padding_are_read(self, kind, piped, between):
        data = b"".join(COMPRESS[kind](text) + between for text in (b"user,item\na,1\nb,2\n", b"c,3\nd,4\n"))
        path, options = source(data, piped)
        assert info(path, **options)["entries"] == "4"

    @pytest.mark.parametrize("rest", [b"c,3\nd,4\n", b"c", b"\0\0c,3\n", b"\x1f"])
    def test_anything_else_is_refused(self, kind, piped, rest):
        path, options = source(COMPRESS[kind](b"user,item\na,1\nb,2\n") + rest, piped)
        assert f"line 4: the {kind} data ends here" in refusal("info", path, **options)


def test_plain_lines_appended_to_a_gzip_file():
    assert "not gzip was appended" in refusal("info", CASES / "reading" / "appended.csv.gz")


@each_kind
@pytest.mark.parametrize("style", ["csv", "tsv"])
def test_a_compressed_result_holds_the_plain_one(log, kind, style):
    write("log", log)
    for name in (style, f"{style}.{ENDINGS[kind]}"):
        sparsum("split", "log", "--train", f"a.{name}", "--test", f"b.{name}", "--threads", 3)
    for part in "ab":
        plain, packed = Path(f"{part}.{style}"), Path(f"{part}.{name}")
        assert decompressed(packed, kind) == plain.read_bytes()
        assert packed.stat().st_size < 0.7 * plain.stat().st_size
        assert info(packed) == info(plain)


@each_kind
def test_a_compressed_csv_is_still_safe_in_a_spreadsheet(kind):
    name = f"OUT.CSV.{ENDINGS[kind].upper()}"
    sparsum("neighbors", write("t", "user,item\na,=1+1\na,x\n"), "-o", name)
    assert b"x,'=1+1," in decompressed(name, kind)


@each_kind
def test_a_10x_folder_and_a_format_that_is_known_by_its_ending(kind):
    def save(name, text):
        return write(f"{name}.{ENDINGS[kind]}", COMPRESS[kind](text.encode()))

    assert info(save("b.dat", "1 2 3 4 5\n2 3\n"))["entries"] == "7"
    Path("run").mkdir()
    save("run/matrix.mtx", "%%MatrixMarket matrix coordinate integer general\n3 2 1\n3 1 4\n")
    save("run/barcodes.tsv", "AAA\nCCC\n")
    save("run/genes.tsv", "E1\ta\nE2\tb\nE3\tc\n")
    assert [info("run")[fact] for fact in ("rows", "columns", "entries")] == ["2", "3", "1"]
