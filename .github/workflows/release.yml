name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build-wheel
      - name: The tag names this version
        run: test "v$(target/portable/wavegrind --version | cut -d ' ' -f 2)" = "$GITHUB_REF_NAME"
      - run: scripts/try-wheel
      - run: scripts/build-archive
      - run: scripts/build-deb target/portable/wavegrind
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            target/wheels/*.whl
            target/archives/*.tar.gz
            target/debian/*.deb
          if-no-files-found: error

  github:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag wheels/* archives/* debian/*
        env:
          GH_TOKEN: ${{ github.token }}

  pypi:
    needs: build
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
