name: Shakedown check
description: Runs an installer under each fault that applies, and fails if it is exposed

inputs:
  command:
    description: The installer, as a line for `sh`
    required: true
  flags:
    description: More flags for `shakedown check`, such as `--tool helm@4.2.0 --twice`
    default: ""
  working-directory:
    description: The folder in which the command runs
    default: .

outputs:
  results:
    description: The path of the result file
    value: ${{ runner.temp }}/shakedown.json

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        hash=$(find Cargo.lock crates fixtures scenarios -type f -print0 | sort -z | xargs -0 cat | sha256sum)
        echo "hash=${hash%% *}" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: |
          ~/.cache/shakedown/bin
          ~/.cache/shakedown/tools-v1/archives
        key: shakedown-${{ runner.os }}-${{ steps.source.outputs.hash }}
    - id: install
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --path "$GITHUB_ACTION_PATH/../../../crates/cli" --root ~/.cache/shakedown
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        FLAGS: ${{ inputs.flags }}
        RESULTS: ${{ runner.temp }}/shakedown.json
      run: |
        read -ra flags <<<"$FLAGS"
        status=0
        ~/.cache/shakedown/bin/shakedown check "${flags[@]}" --output "$RESULTS" -- sh -ec "$COMMAND" || status=$?
        if [ -e "$RESULTS" ]; then
          ~/.cache/shakedown/bin/shakedown report "$RESULTS" --format markdown >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"
    # The usual step saves only when the job succeeds, and a check that finds something fails it.
    - if: always() && steps.install.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: |
          ~/.cache/shakedown/bin
          ~/.cache/shakedown/tools-v1/archives
        key: ${{ steps.cache.outputs.cache-primary-key }}
