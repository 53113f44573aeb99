# A tag such as v0.2.0 builds the wheels, tries each one, and publishes them. A run by hand only builds and tries them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The containers have an old glibc, so that the wheels run on old systems too.
          - {runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64, python: python3.10}
          - {runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64, python: python3.10}
          - {runner: macos-15-intel, container: "", python: python3}
          - {runner: macos-15, container: "", python: python3}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "12.0"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Build the wheel
        run: |
          ${{ matrix.python }} -m venv "$RUNNER_TEMP/env"
          "$RUNNER_TEMP/env/bin/pip" wheel --no-deps --wheel-dir dist .
      - name: Install it, and make batches outside the checkout
        run: |
          "$RUNNER_TEMP/env/bin/pip" install dist/*.whl
          cd "$RUNNER_TEMP"
          env/bin/timeloom demo -o timeloom-demo
          env/bin/python -c 'import timeloom; assert list(timeloom.open("timeloom-demo/ecg").examples().batches(4))'
      - name: Compare the tag with the version
        if: github.ref_type == 'tag'
        run: ls dist/timeloom-"${GITHUB_REF_NAME#v}"-*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl

  publish:
    if: github.event_name == 'push'
    needs: wheel
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # for PyPI's trusted publishing
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
