name: breaker
description: Tries to break a pull request with tests, and blocks only on what it can prove.
branding: {icon: zap, color: red}

inputs:
  command:
    description: >-
      `review` a pull request or a merge queue's commit; `merge` this run's shards; `post` the record of the run that
      started this `workflow_run` job; `rerun` the check after a `/breaker accept` comment; or, on a push to the default branch, `warm`
      the caches, since what a pull request saves no other can read.
    default: review
  breaker:
    description: The model that writes tests. With none, only the probes run. Give its key in the step's `env`.
    default: ''
  judge:
    description: The model that judges, of another family.
    default: ''
  arguments:
    description: More arguments for breaker, one on each line. For `warm`, those that `breaker doctor` takes.
    default: ''
  shard:
    description: K/N, in a matrix. A shard's step passes whatever it finds, and `merge` gives the result.
    default: ''
  post:
    description: Whether to post the report to the pull request.
    default: 'true'
  inline:
    description: Whether each finding that blocks is also posted as a comment on its line.
    default: 'false'
  fail:
    description: Whether the step fails when the result is blocked, unjudged or inconclusive.
    default: 'true'
  workflow:
    description: For `rerun`, the file name of the workflow that sets the check.
    default: breaker.yml
  token:
    description: The token for GitHub. No sandbox ever sees it.
    default: ${{ github.token }}

outputs:
  result:
    description: The report's `result`; empty if there is no report.
    value: ${{ steps.run.outputs.result }}
  record:
    description: The run record's folder.
    value: ${{ steps.plan.outputs.record }}
  sarif:
    description: The report as a SARIF file.
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: plan
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/plan.sh"'
      env:
        COMMAND: ${{ inputs.command }}
        SHARD: ${{ inputs.shard }}
        WORKFLOW: ${{ inputs.workflow }}
        GITHUB_TOKEN: ${{ inputs.token }}

    - if: inputs.command != 'rerun'
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.plan.outputs.binary }}
        key: ${{ steps.plan.outputs.binary-key }}
    - id: install
      if: inputs.command != 'rerun'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
    # GitHub lets a workflow_run job read the cache, and not write to it.
    - if: steps.install.outputs.built == 'true' && inputs.command != 'post'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.plan.outputs.binary }}
        key: ${{ steps.plan.outputs.binary-key }}

    - id: dependencies
      if: steps.plan.outputs.dependencies != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.plan.outputs.dependencies }}
        key: ${{ steps.plan.outputs.dependencies-key }}
        restore-keys: breaker-dependencies-
    # The models' answers, without which a rerun would pay again and might decide otherwise.
    - if: steps.plan.outputs.memory-key != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ steps.plan.outputs.memory }}
        key: ${{ steps.plan.outputs.memory-key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.plan.outputs.memory-key }}
    # Whatever is missing afterwards is dealt with below, and never passes.
    - if: steps.plan.outputs.download != ''
      continue-on-error: true
      uses: actions/download-artifact@v8
      with:
        pattern: ${{ steps.plan.outputs.download }}
        path: ${{ steps.plan.outputs.downloads }}
        run-id: ${{ steps.plan.outputs.download-run }}
        github-token: ${{ steps.plan.outputs.download-run && inputs.token }}

    - id: run
      if: inputs.command != 'rerun'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/run.sh"'
      env:
        COMMAND: ${{ inputs.command }}
        AUTHOR: ${{ inputs.breaker }}
        JUDGE: ${{ inputs.judge }}
        EXTRA: ${{ inputs.arguments }}
        SHARD: ${{ inputs.shard }}
        POST: ${{ inputs.post }}
        INLINE: ${{ inputs.inline }}
        FAIL: ${{ inputs.fail }}
        GITHUB_TOKEN: ${{ inputs.token }}

    - if: always() && steps.run.outputs.kept != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.plan.outputs.artifact }}
        path: ${{ steps.run.outputs.kept }}
        overwrite: true
    - if: always() && steps.run.outputs.result != '' && steps.plan.outputs.memory-key != ''
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.plan.outputs.memory }}
        key: ${{ steps.plan.outputs.memory-key }}${{ github.run_id }}-${{ github.run_attempt }}
    - if: always() && steps.run.outputs.tested == 'true' && steps.dependencies.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ steps.plan.outputs.dependencies }}
        key: ${{ steps.plan.outputs.dependencies-key }}
