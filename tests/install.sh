#!/bin/sh
# Tries the command and the C example against `cmake --install`.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"
unset PYTHONPATH SPARSUM_BUILD
ratings=$root/examples/ratings.csv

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
echo "The installed library works."
