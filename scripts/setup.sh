#!/bin/sh
# Installs what is missing on Debian or Ubuntu.
#
#   setup.sh build              the compiler, CMake, Ninja and the libraries
#   setup.sh fuzz               the same, and clang with libFuzzer
#   setup.sh abi                the same, and abidiff
#   setup.sh test|lint|bench    the same, and that task's tools, with its Python packages in .venv
set -eu
cd "$(dirname "$0")/.."
task=$1
missing=

# need PACKAGES CHECK...: the packages are missing unless the check succeeds.
need() {
    packages=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $packages"
}

has_header() {
    echo "#include <$1>" | ${CC:-cc} -E -
}

need build-essential has_header stdio.h
need build-essential command -v c++
need cmake command -v cmake
need ninja-build command -v ninja
need zlib1g-dev has_header zlib.h
need libisal-dev has_header isa-l/igzip_lib.h
need libzstd-dev has_header zstd.h
need libjansson-dev has_header jansson.h
need libutf8proc-dev has_header utf8proc.h
requirements=scripts/requirements-$task.txt
if [ -f "$requirements" ]; then
    need "python3 python3-venv" python3 -c "import ensurepip"
    need "libopenmpi-dev openmpi-bin" command -v mpicc
fi
if [ "$task" = test ]; then
    need graphviz command -v dot
    for program in zsh fish mandoc; do need $program command -v $program; done
    need iproute2 command -v ip
    need chromium command -v chromium
    need pkg-config command -v pkg-config
fi
if [ "$task" = lint ]; then
    need clang-format command -v clang-format
    need clang-tidy command -v clang-tidy
    need libomp-dev dpkg -s libomp-dev
    need eslint command -v eslint
    need node-typescript command -v tsc
    need tidy command -v tidy
    need node-css-tree test -d /usr/share/nodejs/css-tree
fi
if [ "$task" = bench ]; then
    need strace command -v strace
    need zstd command -v zstd
fi
if [ "$task" = abi ]; then
    need abigail-tools command -v abidiff
fi
if [ "$task" = fuzz ]; then
    need "clang libclang-rt-dev libomp-dev" dpkg -s clang libclang-rt-dev libomp-dev
    need zstd command -v zstd
fi

# install_missing: fails if the system has no apt-get, or that fails.
install_missing() {
    [ -n "$missing" ] || return 0
    if ! command -v apt-get >/dev/null; then
        echo "Please install your system's equivalents of these Debian packages:$missing" >&2
        return 1
    fi
    echo "Installing:$missing"
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

# install_python NAME [PIP'S OPTION]...: the packages of scripts/requirements-NAME.txt, if there is one.
install_python() {
    list=scripts/requirements-$1.txt
    installed=.venv/installed-$1
    shift
    [ -f "$list" ] && ! cmp -s "$list" "$installed" || return 0
    { [ -x .venv/bin/pip ] || python3 -m venv .venv; } &&
        .venv/bin/pip install --quiet --no-compile --disable-pip-version-check "$@" -r "$list" &&
        cp "$list" "$installed"
}

install_missing

# What only the plug-ins need. The build goes on without it.
missing=
need libhdf5-dev sh -c "ls /usr/include/hdf5/serial/hdf5.h || ls /usr/include/hdf5.h"
need liblzf-dev sh -c "ls /usr/include/liblzf/lzf.h || ls /usr/include/lzf.h"
need "python3 python3-venv" python3 -c "import ensurepip"
install_missing || true
install_python plugins --retries 1 || true

install_python "$task"
