#!/bin/sh
# Builds the manylinux_2_28 wheel, with every reader and the CUDA kernels, into dist/. It needs only
# micromamba: the compilers and libraries come from conda-forge, and stay in build-wheel/ for the
# next time.
set -eu
cd "$(dirname "$0")/.."
work=$PWD/build-wheel
tools=$work/tools
libraries=$work/libraries
machine=$(uname -m)
platform=manylinux_2_28_$machine
target=$machine-conda-linux-gnu

create() {
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create -qy --override-channels -c conda-forge "$@"
}

# CUDA 12.9 knows Blackwell, and its programs run on every driver of CUDA 12 or later.
set_up_tools() {
    subdir=linux-$(echo "$machine" | sed s/x86_64/64/)
    create -p "$tools" "gxx_$subdir=12" "sysroot_$subdir=2.28" cuda-nvcc=12.9 cuda-cudart-static \
        cmake ninja patchelf python=3.12 pip
    # The compiler would have every program look for libraries among the tools.
    sed -i "s|-rpath $tools/lib||" "$tools"/lib/gcc/*/*/specs
    "$tools/bin/python" -m pip install --quiet auditwheel build wheel \
        'scikit-build-core>=1.0' pyarrow
}

# HDF5 and OpenSSL load plug-ins from the prefix that they were installed in, so it must be a folder
# that only root can make. HDF5 and cfitsio link libcurl, whose later releases bring 35 MB of ICU.
set_up_libraries() {
    create -p "$libraries" --relocate-prefix /opt/farout cfitsio expat 'hdf5=1.14=nompi*' jansson \
        'libcurl<8.21' libmatio libzip opencl-headers yaml zlib zstd
}

# Nothing of this machine's own may be used. GCC 12's C++ headers call one function that the
# libstdc++ of manylinux_2_28 lacks, so they get the one that GCC 10 called in its place.
# auditwheel counts on the system's expat, which small containers lack, so it is linked in.
compile() {
    flags=-ffile-prefix-map=$PWD/=
    env -i PATH="$PATH" CC="$target-gcc" CXX="$target-g++" CUDACXX=nvcc CUDAHOSTCXX="$target-g++" \
        CFLAGS="$flags" CXXFLAGS="$flags -D__throw_bad_array_new_length=__throw_bad_alloc" \
        CMAKE_PREFIX_PATH="$libraries:$(echo "$tools"/targets/*):$tools/$target/sysroot/usr" \
        python -m build --wheel --no-isolation --outdir "$work/plain" -C build-dir="$work/cmake" \
        -C cmake.define.expat_FILE="$libraries/lib/libexpat.a" \
        -C cmake.define.CMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF \
        -C cmake.define.CMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON -C cmake.define.FAROUT_WERROR=ON
}

# Copies the licence of the conda package in prefix $1 that has the library $2 into the folder $3.
copy_licence() {
    record=$(grep -lE "\"[^\"]*lib/$2[-.]" "$1"/conda-meta/*.json | head -n 1)
    package=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$record")
    cp -RT "$package/info/licenses" "$3/$(basename "$record" .json)"
}

# auditwheel copies in the libraries that a system may lack. Their licences go with them.
bundle() {
    LD_LIBRARY_PATH=$libraries/lib auditwheel repair --plat "$platform" --only-plat \
        --wheel-dir "$work/repaired" "$work"/plain/*.whl
    wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
    tree=$(echo "$work"/unpacked/*)
    licences=$(echo "$tree"/*.dist-info)/licenses
    for library in "$tree"/farout.libs/*; do
        copy_licence "$libraries" "$(basename "$library" | sed 's/-.*//')" "$licences"
    done
    copy_licence "$tools" libcudart_static "$licences"
    if grep -rlF "$work" "$tree"; then
        echo "Those files name the folder of the build" >&2
        exit 1
    fi
    mkdir -p dist
    wheel pack --dest-dir dist "$tree"
}

[ -x "$tools/bin/auditwheel" ] || set_up_tools
[ -d "$libraries/lib" ] || set_up_libraries
PATH=$tools/bin:/usr/bin:/bin
rm -rf "$work/plain" "$work/repaired" "$work/unpacked"
compile
bundle
auditwheel show "dist/$(basename "$work"/repaired/*.whl)"
