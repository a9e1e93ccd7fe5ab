# Continuous integration: .ci/run on Linux, and the portable tests on macOS.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    # .ci/run needs Debian and root. The tests create namespaces and mounts, and need orphans reaped.
    container:
      image: node:20-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test builds the last release from the history.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install the programs that the tests run
        run: |
          brew install fish util-linux
          ln -s "$(brew --prefix util-linux)/bin/setsid" "$(brew --prefix)/bin/setsid"
          echo "FISH_4=$(brew --prefix)/bin/fish" >>"$GITHUB_ENV"
      - run: npm run test:portable
