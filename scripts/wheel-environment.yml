# What scripts/wheel.sh builds with. CUDA 12 runs on drivers from 525 on, and 12.8 was the first to know Blackwell.
channels: [conda-forge, nodefaults]
dependencies:
  - cuda-nvcc=12.9
  - cuda-version=12.9
  - gcc_linux-64=13
  - gxx_linux-64=13
  - sysroot_linux-64=2.28
  - hdf5=1.14.6=nompi* # for its headers, which must be of the version in h5py's wheel
  - isa-l
  - jansson
  - liblzf
  - libutf8proc
  - zlib
  - zstd
  - cmake
  - ninja
  - patchelf
  - python=3.12
  - pip
  - pip:
      - auditwheel>=6
      - build>=1
      - h5py==3.15.1 # its libhdf5 needs neither curl nor OpenSSL, as conda-forge's does
      - pyarrow>=23,<28
      - scikit-build-core>=0.11
