name: Shakedown
description: Checks an installer or a repository of charts, or runs scenarios, and writes the step summary

inputs:
  mode:
    description: "`check`, `charts` or `run`"
    default: check
  command:
    description: For `check`, the installer as a line for `sh`. Without it, shakedown.yaml is read
    default: ""
  flags:
    description: More arguments, such as `--tool helm@4.2.0 --twice` or `--since origin/main`
    default: ""
  working-directory:
    description: The directory in which it runs
    default: .
  version:
    description: The release whose binary is used. The default is the release with the action's own source. If there is none, that source is built
    default: ""

outputs:
  results:
    description: The path of the result file
    value: ${{ steps.run.outputs.results }}
  sarif:
    description: The path of the findings as SARIF
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      env:
        VERSION: ${{ inputs.version || github.action_ref }}
      run: |
        [[ $VERSION == v[0-9]*.*.* ]] || VERSION=$("$GITHUB_ACTION_PATH/source-digest")
        echo "version=$VERSION" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: |
          ~/.cache/shakedown/bin
          ~/.cache/shakedown/tools-v1/archives
        key: shakedown-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.version }}-
        restore-keys: shakedown-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.version }}-
    - id: install
      shell: bash
      env:
        VERSION: ${{ steps.source.outputs.version }}
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download
      run: '"$GITHUB_ACTION_PATH/install"'
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MODE: ${{ inputs.mode }}
        COMMAND: ${{ inputs.command }}
        FLAGS: ${{ inputs.flags }}
      run: '"$GITHUB_ACTION_PATH/run"'
    # A cache never changes, so its key ends in the tools that it holds.
    - id: tools
      if: always() && steps.install.outcome == 'success'
      shell: bash
      run: |
        hash=$(find ~/.cache/shakedown -path '*/tools-v1/archives/*' -printf '%f\n' | sort | sha256sum)
        echo "key=${{ steps.cache.outputs.cache-primary-key }}${hash%% *}" >>"$GITHUB_OUTPUT"
    # The usual step saves only when the job succeeds, and a check that finds something fails it.
    - if: always() && steps.tools.outcome == 'success' && steps.tools.outputs.key != steps.cache.outputs.cache-matched-key
      uses: actions/cache/save@v5
      with:
        path: |
          ~/.cache/shakedown/bin
          ~/.cache/shakedown/tools-v1/archives
        key: ${{ steps.tools.outputs.key }}
