name: CI

on:
  push:
    branches: [main]
    tags: ['**']
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # The CPU back end, the emulated device, nvcc's machine code, the sanitizers and the linters.
  cpu:
    runs-on: ubuntu-24.04
    container: debian:12 # scripts/test installs Debian's packages.
    timeout-minutes: 120
    env:
      CUGAT_DATA: /tmp/cugat/data
      UV_TORCH_BACKEND: cpu # PyTorch's CUDA build would fill the runner's disk.
    steps:
      - name: Install Git and the CUDA toolkit
        run: |
          apt-get -qq update
          apt-get -qq -y --no-install-recommends install ca-certificates curl git
          curl --fail --silent --show-error --output /tmp/keyring.deb \
            https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i /tmp/keyring.deb
          apt-get -qq update
          apt-get -qq -y --no-install-recommends install cuda-{nvcc,cudart-dev,cccl,nvtx}-13-0 \
            lib{cublas,cusparse,nvjitlink}-dev-13-0
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - name: Fetch the published data
        run: .ci/fetch-data "$CUGAT_DATA"
        continue-on-error: true # Each missing file is a warning, and its tests skip.
      - run: .ci/run
      - name: Build the wheel
        if: github.ref_type == 'tag'
        run: scripts/wheel
      - uses: actions/upload-artifact@v4
        if: github.ref_type == 'tag'
        with:
          name: wheel
          path: dist/*.whl
          if-no-files-found: error

  # A tag's wheel on the oldest Python and glibc that it serves, with no compiler, toolkit or GPU.
  wheel:
    if: github.ref_type == 'tag'
    needs: cpu
    runs-on: ubuntu-24.04
    container: python:3.10-slim-bookworm
    timeout-minutes: 20
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheel
      - run: pip install --no-cache-dir torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install --no-cache-dir ./*.whl
      - run: cugat train cora
      - run: python -c 'import cugat; cugat.fit("cora").predict()'

  # To turn this on, register a Debian 12 runner with the label `gpu`, a driver and the CUDA toolkit,
  # and set the repository's variable GPU_RUNNER to `true`. If the runner holds all of the tests'
  # data, name its folder in the variable GPU_RUNNER_DATA. Pull requests never run here, since they
  # would run a stranger's code on that machine.
  gpu:
    if: vars.GPU_RUNNER == 'true' && github.event_name != 'pull_request'
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 120
    env:
      CUGAT_DATA: ${{ vars.GPU_RUNNER_DATA || format('{0}/../cugat-data/data', github.workspace) }}
    steps:
      - uses: actions/checkout@v4
      - name: Fetch the published data
        if: vars.GPU_RUNNER_DATA == ''
        run: .ci/fetch-data "$CUGAT_DATA"
        continue-on-error: true
      - run: .ci/run
      - name: Check the GPU
        if: ${{ !cancelled() }}
        run: env -u CI scripts/gpu-check --output "$RUNNER_TEMP/gpu-check"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-check
          path: ${{ runner.temp }}/gpu-check
