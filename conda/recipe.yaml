# The Python package and the command: rattler-build build --recipe conda --channel conda-forge
package:
  name: farout
  version: "0.2.0"

source:
  path: ..

build:
  python:
    version_independent: true # ctypes suits every version
    entry_points:
      - farout = farout.__main__:main
  script:
    # conda's libarrow would tie the user's pyarrow to one release. The libraries in pyarrow's wheel
    # need no others, so the package can hold a copy of them.
    - env -u PIP_NO_INDEX $PYTHON -m pip install --no-deps --target arrow-wheel pyarrow
    - CMAKE_GENERATOR=Ninja $PYTHON -m pip install --no-deps --no-build-isolation -v .
      -C cmake.define.FAROUT_PYARROW=$PWD/arrow-wheel/pyarrow -C cmake.define.FAROUT_WERROR=ON

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake
    - cuda-nvcc 12.9.*
    - ninja
    - patchelf
  host:
    - cfitsio
    - cuda-cudart-static 12.9.*
    - expat
    - hdf5 1.14.* nompi*
    - jansson
    - libmatio
    - libzip
    - opencl-headers
    - pip
    - python 3.12.*
    - scikit-build-core >=1.0
    - yaml
    - zlib
    - zstd
  run:
    - numpy >=1.26.4
    - python >=3.10
  ignore_run_exports:
    by_name: [cuda-cudart, cuda-version, python_abi] # CUDA's runtime is linked statically

tests:
  - script: python scripts/check_installed.py --complete
    files:
      source: [scripts/check_installed.py]

about:
  summary: Exact distance-based outliers of tables far larger than memory, on CPUs and GPUs
  license: MIT
  license_file: LICENSE
