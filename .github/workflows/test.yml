name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: cargo xtask lint
      - run: .ci/sarif
      - run: .ci/release-test

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
        with:
          cache-key: shard-${{ matrix.shard }}
      - run: cargo xtask test --all --strict --shard ${{ matrix.shard }}/4
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.shard }}
          path: target/results
      - uses: actions/upload-artifact@v6
        if: ${{ failure() }}
        with:
          name: logs-${{ matrix.shard }}
          path: ~/.cache/shakedown/logs

  action:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/check
        with:
          command: helm install app ./crds-folder --wait
          flags: --tool helm@4.2.0
          working-directory: fixtures/charts
      - uses: ./.github/actions/check
        with:
          mode: charts
          flags: fixtures/charts/plain

  report:
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          path: results
          merge-multiple: true
      - run: |
          # The shards have given the run its status, and a failure needs its report most.
          cargo run -- report results --format markdown >>"$GITHUB_STEP_SUMMARY" || [ $? != 2 ]
          cargo run -- report results --output report/index.html --output report/junit.xml || [ $? != 2 ]
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: report
