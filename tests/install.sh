#!/bin/sh
# Tries the wheel in build/wheel, with nothing but numpy, and the C example against `cmake --install`.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"
unset PYTHONPATH SPARSUM_BUILD
ratings=$root/examples/ratings.csv

wheel=$(echo "$root"/build/wheel/sparsum-*-py3-none-*.whl)
[ "$(wc -c <"$wheel")" -lt 30000000 ]
python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check "$wheel"
venv/bin/sparsum factor "$ratings" --quiet -o films.sparsum
venv/bin/python - "$ratings" "$root/tests/cases" <<'END'
import sys

import sparsum

fitted = sparsum.MatrixFactorization().set_params(device="cpu").fit(sys.argv[1])
assert list(fitted.recommend("ada")) == list(sparsum.load("films.sparsum").recommend("ada")) != []
assert sparsum.NMF(1).fit([[1, 2], [2, 4]]).reconstruction_err_ < 1e-4
assert sparsum.read(sys.argv[2] + "/cells.h5ad").shape == (2, 2)
assert sparsum.read(sys.argv[2] + "/parts.parquet").row_ids.tolist() == [1, 2, 3]
for library in ("jansson", "isal", "utf8proc"):
    assert f"/sparsum/native/lib{library}" in open("/proc/self/maps").read()
END

cmake --install "$root/build" --prefix prefix >/dev/null
prefix/bin/sparsum info "$root/tests/cases/cells.h5" --quiet -o cells.parquet
prefix/bin/sparsum --manual | cmp - prefix/share/man/man1/sparsum.1
prefix/bin/sparsum --completion zsh | cmp - prefix/share/zsh/site-functions/_sparsum
export PKG_CONFIG_PATH="$(dirname "$(find "$place/prefix" -name sparsum.pc)")"
${CC:-cc} "$root/examples/recommend.c" $(pkg-config --cflags --libs sparsum) -o by-pkg-config
LD_LIBRARY_PATH=$(pkg-config --variable=libdir sparsum) ./by-pkg-config "$ratings" ada >first
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.22)
project(example C)
find_package(sparsum 0.1 REQUIRED)
add_executable(by-cmake "$root/examples/recommend.c")
target_link_libraries(by-cmake sparsum::sparsum)
END
cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$place/prefix" >/dev/null
cmake --build build >/dev/null
build/by-cmake "$ratings" ada | cmp - first
[ "$(wc -l <first)" = 3 ]
echo "The wheel and the installed library work."
