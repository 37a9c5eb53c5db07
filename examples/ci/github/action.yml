name: ddc
description: Run a goal, or judge a pull request, and keep a record that can be verified

inputs:
  goal:
    description: What should be done, or what the pull request was meant to do
    required: true
  check:
    description: A shell command that must exit 0
  base:
    description: Judge what changed since this commit, and run no worker
  args:
    description: More flags, split at spaces, such as --judge codex
  working-directory:
    description: Where the project is checked out
    default: .

outputs:
  results:
    description: The folder with junit.xml, summary.md and bundle.jsonl
    value: ${{ runner.temp }}/ddc-results

runs:
  using: composite
  steps:
    - name: Install ddc
      shell: bash
      run: command -v ddc-goal || (cd "$GITHUB_ACTION_PATH/../../.." && rustup run --install 1.100 cargo install --locked --path .)
    # The inputs go through variables, so that no text of a pull request's is read as shell code.
    - name: Run ddc
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DDC_GOAL: ${{ inputs.goal }}
        DDC_CHECK: ${{ inputs.check }}
        DDC_BASE: ${{ inputs.base }}
        DDC_ARGS: ${{ inputs.args }}
        DDC_OUT: ${{ runner.temp }}/ddc-results
      run: bash "$GITHUB_ACTION_PATH/../job.sh"
    - name: Write the job's summary
      if: always()
      shell: bash
      run: cat "$RUNNER_TEMP/ddc-results/summary.md" >>"$GITHUB_STEP_SUMMARY" || true
    - name: Keep the results
      if: always()
      uses: actions/upload-artifact@v7
      with:
        name: ddc-${{ github.job }}-${{ strategy.job-index }}
        path: ${{ runner.temp }}/ddc-results
