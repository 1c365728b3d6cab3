#!/bin/sh
# Cross-compiles for aarch64 on an x86-64 Debian machine, and tests the NEON kernels under qemu-user:
# the filter test, then the conformance suite in an emulated Python. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
build=$PWD/build-arm
scripts/setup.sh arm
scripts/setup.sh test
host=python3
[ ! -x .venv/bin/python ] || host=$PWD/.venv/bin/python

cmake -S . -B "$build" --log-level=NOTICE -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64 \
    -DFAROUT_WERROR=ON -DFAROUT_CUDA=OFF -DFAROUT_OPENCL=OFF -DFAROUT_ARROW=OFF \
    -DFAROUT_FITS=OFF -DFAROUT_HDF5=OFF -DFAROUT_NPZ=OFF -DFAROUT_VOTABLE=OFF \
    -DFAROUT_ECSV=OFF -DFAROUT_MAT=OFF -DFAROUT_DELTA=OFF \
    -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
cmake --build "$build" -j "$(nproc)" --target farout-command farout-shared test-device-filters

# The tests load the library that lies beside the command, and the command needs the emulator.
python=$build/python
if [ ! -d "$python/site" ]; then
    mkdir -p "$python"
    version=$(dpkg-query -W -f '${Depends}' libpython3-stdlib:arm64 | grep -o '3\.[0-9]*' | head -1)
    (cd "$python" && apt-get download "python$version-minimal:arm64" && dpkg -x ./*.deb .)
    ln -sf "usr/bin/python$version" "$python/python"
    ln -sf ../libfarout.so "$python/libfarout.so"
    printf '#!/bin/sh\nexec qemu-aarch64 "%s/farout" "$@"\n' "$build" >"$python/farout"
    chmod +x "$python/farout"
    python3 -m pip install --quiet --target "$python/site" --only-binary :all: \
        --python-version "$version" --platform manylinux_2_28_aarch64 \
        --platform manylinux2014_aarch64 hypothesis numpy pandas pyarrow pytest scikit-learn scipy
fi

FAROUT_TEST_DEVICE=neon qemu-aarch64 "$build/test-device-filters"
export FAROUT="$python/farout" FAROUT_HOST_PYTHON="$host" OPENBLAS_NUM_THREADS=1
PYTHONHOME=/usr PYTHONPATH=$python/site:tests:bench qemu-aarch64 -cpu cortex-a72 "$python/python" \
    -m pytest -p emulated tests/conformance -k neon "$@"
