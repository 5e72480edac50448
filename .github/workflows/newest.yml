# Runs every pinned version. Also tries the newest of each tool, and uploads its snapshots for a person to review.
name: newest

on:
  schedule:
    - cron: 17 4 * * 1
  workflow_dispatch:

permissions:
  contents: read

jobs:
  every-version:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: cargo xtask test --strict --every-version

  newest:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        tool: [crane, helm, kind, kubeadm, kubectl, minikube, terraform, tofu]
    env:
      TOOL: ${{ matrix.tool }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
        with:
          cache-key: newest-${{ matrix.tool }}
      - name: Run the tool's cases on its newest version
        run: |
          newest=$(cargo xtask lock "$TOOL@latest")
          # Status 1 means new or changed snapshots, which is what this job is for.
          cargo run -- run --dir scenarios "$TOOL@" --tool "$newest" --output results.json || [ $? = 1 ]
          cargo run -- report results.json --format markdown >>"$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
      - uses: actions/upload-artifact@v6
        with:
          name: snapshots-${{ matrix.tool }}
          path: |
            crates/toolbox/shakedown.lock
            scenarios/*/snapshots/*.snap.new
