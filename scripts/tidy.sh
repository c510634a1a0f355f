#!/bin/sh
# Runs clang-tidy on the C files named. One that the build leaves out (gpu_none.c with nvcc) is checked with
# its neighbours' flags and the internal headers, but *_cuda.c cannot be without CUDA's headers.
set -eu
for file in "$@"; do
    case $file in
    *_cuda.c) grep -q "$file" build/compile_commands.json || continue ;;
    esac
    echo "$file"
done | # one file a call: with several, the analyzer of version 14 loses track of va_start
    xargs -n 1 -P "$(nproc)" clang-tidy -p build --quiet --extra-arg=-I"$PWD/src"
