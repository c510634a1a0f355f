"""What Python adds to the choices of rules and concepts."""

import math

import pytest
import sparsum

BASKETS = [[1, 2]] * 600 + [[3]] * 400 + [[1]] * 10


def test_a_target_has_its_own_type_and_measures_their_range():
    found = sparsum.rules(BASKETS, target=1, top=5, sort="lift")
    assert (found.premise.tolist(), found.conclusion.tolist()) == ([(2,)], [(1,)])
    assert (found.conviction[0], found.min_support) == (math.inf, 5)
    assert found.p_value[0] == pytest.approx(math.comb(610, 600) / math.comb(1010, 600), rel=1e-9, abs=0)


def test_a_measure_is_no_extent():
    found = sparsum.concepts(BASKETS, top=1, sort="area")
    assert list(found) == [(600, (1, 2), None)]
    assert found.collect().area.tolist() == [1200]


def test_a_runaway_names_the_keyword():
    baskets = [[at for at in range(40) if at != row] for row in range(40)]
    with pytest.raises(sparsum.InputError, match=r"say min_support=\d+"):
        sparsum.rules(baskets)
    assert len(sparsum.implications(baskets, 38)) == 0
