# Builds a wheel and a zip archive for each system, and tests them from Python and R.
# On a tag it attaches them, and the R package, to a draft release. Nothing goes to PyPI or CRAN.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux-x86_64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { system: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { system: macos-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { system: macos-x86_64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { system: windows-x86_64, runner: windows-2025, target: x86_64-pc-windows-msvc }
    env:
      # So that the program needs no Visual C++ runtime beside it.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: "1.95.0"
          manylinux: "2_28"
          args: --release --strip --out dist
      - name: Make the archive from the wheel's program
        env:
          SYSTEM: ${{ matrix.system }}
        run: |
          mkdir packages
          cp dist/*.whl packages
          python -m zipfile --extract dist/*.whl unpacked
          cp LICENSE README.md unpacked/*.data/scripts
          chmod +x unpacked/*.data/scripts/itemflow*
          python -m zipfile --create "packages/itemflow-$SYSTEM.zip" unpacked/*.data/scripts/*

      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - run: Rscript -e 'install.packages(c("jsonlite", "processx", "knitr", "psych"))'
      - name: Test the wheel from Python and R
        env:
          PYTHON: python
        run: .ci/clients packages/*.whl
      - name: Test the archive
        run: Rscript -e 'source("r/R/binary.R"); source("r/R/command.R"); install_binary(Sys.glob("packages/*.zip"))'
      - name: Build the R package
        if: matrix.system == 'linux-x86_64'
        working-directory: packages
        run: R CMD build ../r
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.system }}
          path: packages
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: packages
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" packages/* --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
