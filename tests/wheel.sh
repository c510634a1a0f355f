#!/bin/sh
# wheel.sh WHEEL MOST_BYTES: tries a wheel away from the checkout, with nothing but numpy.
set -eu
wheel=$(realpath "$1")
[ "$(wc -c <"$wheel")" -lt "$2" ]
root=$(cd "$(dirname "$0")/.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"
unset PYTHONPATH SPARSUM_BUILD
ratings=$root/examples/ratings.csv

python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check "$wheel"
venv/bin/sparsum factor "$ratings" --quiet -o films.sparsum
venv/bin/python - "$ratings" "$root/tests/cases" <<'END'
import re
import sys

import sparsum

fitted = sparsum.MatrixFactorization().set_params(device="cpu").fit(sys.argv[1])
assert list(fitted.recommend("ada")) == list(sparsum.load("films.sparsum").recommend("ada")) != []
assert sparsum.NMF(1).fit([[1, 2], [2, 4]]).reconstruction_err_ < 1e-4
assert sparsum.read(sys.argv[2] + "/cells.h5ad").shape == (2, 2)
assert sparsum.read(sys.argv[2] + "/parts.parquet").row_ids.tolist() == [1, 2, 3]
for library in ("jansson", "isal", "utf8proc"):
    assert re.search(rf"/sparsum(/native|\.libs)/lib{library}", open("/proc/self/maps").read())
END
echo "The wheel works."
