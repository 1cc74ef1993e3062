name: benchvet
description: Audit the benchmark tasks that a pull request changes, and fail only on the defects that it adds
inputs:
  path:
    description: The folder of tasks
    default: tasks
  changed-since:
    description: A git reference. Only tasks that differ from it are audited. Empty audits them all
    default: ${{ github.event.pull_request.base.sha }}
  baseline:
    description: A file saved from `benchvet audit --json`. By default, the changed tasks are also audited as they were
    default: ""
  options:
    description: Further options of `benchvet audit`, separated by spaces
    default: ""
outputs:
  folder:
    description: Holds audit.json, report.html, report.md and report.sarif
    value: ${{ runner.temp }}/benchvet
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/setup.sh" --no-test-tools'
    - shell: bash
      env:
        TASKS: ${{ inputs.path }}
        SINCE: ${{ inputs.changed-since }}
        BASELINE: ${{ inputs.baseline }}
        OPTIONS: ${{ inputs.options }}
      # As root, since only root can enforce a task's limits, and Ubuntu denies user namespaces to others.
      run: >-
        sudo --preserve-env=TASKS,SINCE,BASELINE,OPTIONS,RUNNER_TEMP,GITHUB_STEP_SUMMARY,GITHUB_ACTION_PATH
        "$GITHUB_ACTION_PATH/scripts/action.sh"
