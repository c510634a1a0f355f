#!/bin/sh
# Builds the source package, and from it the wheel for any Linux with glibc 2.28, into dist/.
# The compilers and libraries come from conda-forge, by micromamba, into build-wheel/tools.
set -eu
cd "$(dirname "$0")/.."
work=$PWD/build-wheel
tools=$work/tools
wanted=scripts/wheel-environment.yml

if ! cmp -s $wanted "$tools/installed.yml"; then
    command -v micromamba >/dev/null || { echo "Please install micromamba, which fetches the wheel's compilers." >&2; exit 1; }
    rm -rf "$tools"
    micromamba create --quiet --yes --prefix "$tools" --file $wanted
    sed -i "s|-rpath $tools/lib||" "$tools"/lib/gcc/*/*/specs # or every program would look in this folder
    mkdir "$tools/licenses"
    for package in cuda-cudart-static_linux-64 isa-l jansson liblzf libaec libutf8proc zstd; do
        folder=$(grep -h extracted_package_dir "$tools/conda-meta/$package"-[0-9]*.json | cut -d '"' -f 4)
        cat "$folder"/info/licenses/* >"$tools/licenses/$package-license.txt"
    done
    cp "$tools"/lib/python3.12/site-packages/h5py-*/licenses/licenses/hdf5.txt "$tools/licenses/hdf5-license.txt"
    cp $wanted "$tools/installed.yml"
fi

# conda's own flags are left out, as they tune the code for an old processor. An old system's libstdc++ would lack some symbols.
hdf5=$tools/lib/python3.12/site-packages/h5py.libs
export PATH="$tools/bin:$PATH"
export CC="$tools/bin/x86_64-conda-linux-gnu-cc" CXX="$tools/bin/x86_64-conda-linux-gnu-c++"
export CUDACXX="$tools/bin/nvcc" CUDAHOSTCXX="$CXX" CUDAToolkit_ROOT="$tools"
export CMAKE_PREFIX_PATH="$tools" CFLAGS= CXXFLAGS=
export LDFLAGS="-static-libstdc++ -Wl,--exclude-libs,libstdc++.a -Wl,-rpath-link,$tools/lib:$hdf5"
rm -rf "$work/plain" dist
python -m build --no-isolation --outdir "$work/plain" \
    -Ccmake.define.SPARSUM_LICENSES="$tools/licenses" \
    -Ccmake.define.JANSSON_STATIC="$tools/lib/libjansson.so" -Ccmake.define.HDF5="$(echo "$hdf5"/libhdf5-*)"
LD_LIBRARY_PATH="$hdf5:$tools/lib" auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat \
    --wheel-dir dist "$work"/plain/*.whl
cp "$work"/plain/*.tar.gz dist
tests/wheel.sh dist/*.whl 60000000
