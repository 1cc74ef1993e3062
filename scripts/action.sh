#!/usr/bin/env bash
# What the GitHub Action runs in a benchmark's checkout. action.yml names the variables.
set -euo pipefail
benchvet=$GITHUB_ACTION_PATH/.venv/bin/benchvet
out=$RUNNER_TEMP/benchvet
read -ra options <<<"${OPTIONS:-}"
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0=$PWD
mkdir -p "$out"

# Statuses 1 and 3 are verdicts. 2 is a failure to reach one.
audit() {
  local name=$1
  shift
  status=0
  "$benchvet" audit "${options[@]}" --jobs-dir "$out" --job-name "$name" --json "$@" >"$out/$name.json" || status=$?
  ((status != 2)) || exit 2
}

limits=()
if [[ -n ${SINCE:-} ]]; then
  limits=(--changed-since "$SINCE")
  if [[ -z ${BASELINE:-} ]]; then
    base=$(git merge-base "$SINCE" HEAD) || { echo "Check out with fetch-depth: 0, so that $SINCE is known." >&2; exit 2; }
    mkdir "$out/before"
    GIT_INDEX_FILE=$out/index git --work-tree="$out/before" checkout --quiet "$base" -- .
    before=()
    while IFS= read -r -d '' task; do
      [[ ! -d $out/before/$task ]] || before+=("$out/before/$task")
    done < <("$benchvet" audit "${options[@]}" "${limits[@]}" --dry-run --json -- "$TASKS" |
      python3 -c 'import json, os, sys; [print(os.path.relpath(t["path"]), end="\0") for t in json.load(sys.stdin)["tasks"]]')
    if ((${#before[@]})); then
      audit baseline -- "${before[@]}"
      BASELINE=$out/baseline.json
    fi
  fi
fi
[[ -z ${BASELINE:-} ]] || limits+=(--baseline "$BASELINE")

audit audit "${limits[@]}" -- "$TASKS"
for suffix in html md sarif; do
  "$benchvet" report "$out/audit" --output "$out/report.$suffix"
done
cat "$out/report.md" >>"$GITHUB_STEP_SUMMARY"
((status != 1))
