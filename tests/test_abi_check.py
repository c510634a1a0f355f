"""The check of the C API lets it grow, and fails on each kind of break. `make test-abi` runs this."""

import pytest

from abi import check

KNN_END = "} sparsum_knn_options;"
NMF_END = "} sparsum_nmf_options;"
GROWTH = {
    "field": {KNN_END: "int64_t more;" + KNN_END},
    "enumerator": {"SPARSUM_DOT = 2": "SPARSUM_DOT = 2, SPARSUM_MORE = 99"},
}
BREAKS = {
    "renamed field": {"double l1, l2;": "double l1, l3;"},
    "swapped fields": {"double l1, l2;": "double l2, l1;"},
    "swapped fields and a new one": {"double l1, l2;": "double l2, l1;", NMF_END: "int64_t more;" + NMF_END},
    "field of another type": {"double l1, l2;": "double l1; int64_t l2;"},
    "field in the middle": {"double l1, l2;": "double l0, l1, l2;"},
    "field in the padding": {"} sparsum_components_options;": "bool more; } sparsum_components_options;"},
    "field in a fixed struct": {"} sparsum_error;": "int64_t more; } sparsum_error;"},
    "enumerator's value": {"SPARSUM_DOT = 2": "SPARSUM_DOT = 99"},
    "renamed enumerator": {"SPARSUM_DOT = 2": "SPARSUM_INNER = 2"},
    "argument": {"int32_t number, sparsum_id_buffer": "int64_t number, sparsum_id_buffer"},
}


def edited(edits, place, functions=slice(None)):
    text = check.HEADER.read_text()
    for old, new in edits.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    (place / "edited.h").write_text(text)
    return check.describe(place / "edited.h", check.exported(check.LIBRARY)[functions], place)


@pytest.mark.parametrize("kind", GROWTH)
def test_growth_passes_but_cannot_be_taken_back(kind, tmp_path):
    before, after = edited({}, tmp_path), edited(GROWTH[kind], tmp_path)
    assert check.breaks(before, after, tmp_path) == ""
    assert "sparsum_" in check.breaks(after, before, tmp_path)


def test_a_function_can_come_but_not_go(tmp_path):
    fewer, whole = edited({}, tmp_path, slice(1, None)), edited({}, tmp_path)
    assert check.breaks(fewer, whole, tmp_path) == ""
    assert "1 Removed variable" in check.breaks(whole, fewer, tmp_path)


@pytest.mark.parametrize("kind", BREAKS)
def test_a_break_is_found(kind, tmp_path):
    assert "sparsum_" in check.breaks(edited({}, tmp_path), edited(BREAKS[kind], tmp_path), tmp_path)
