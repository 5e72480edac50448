name: Prepare
description: Installs what this repository's own workflows need, and restores their caches

inputs:
  cache-key:
    description: Keeps apart the tool caches of jobs that need different tools
    default: ${{ github.job }}

runs:
  using: composite
  steps:
    - shell: bash
      run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
    - uses: Swatinem/rust-cache@v2
    - uses: taiki-e/install-action@nextest
    - uses: actions/cache@v5
      with:
        path: ~/.cache/shakedown/tools-v1/archives
        key: tools-${{ runner.arch }}-${{ inputs.cache-key }}-${{ hashFiles('crates/toolbox/shakedown.lock') }}
        restore-keys: tools-${{ runner.arch }}-${{ inputs.cache-key }}-
    - shell: bash
      run: |
        .ci/install
        echo "$PWD/target/linters/bin" >>"$GITHUB_PATH"
        # One test mounts a small disk in a user namespace.
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
