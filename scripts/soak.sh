#!/usr/bin/env bash
# The long tests: `scripts/soak.sh [tests] [race] [fuzz]`, by default all three.
#
#   tests  the Go tests with TIMELOOM_SOAK=1, and the Python tests too once `make tools build` has run
#   race   the quick Go tests under the race detector
#   fuzz   every Fuzz target for FUZZTIME (default 2m); FUZZ is a pattern that picks some by name
#
# PACKAGES (default ./...) narrows all three. A failure does not stop the run: the failures are listed at the end.
# An input that fails a fuzz target is saved under the package's testdata/fuzz, where it becomes a test case.
set -uo pipefail
cd "$(dirname "$0")/.." || exit 1

read -ra packages <<<"${PACKAGES:-./...}"
failures=()

run() {
  echo "== $*"
  "$@" || failures+=("$*")
}

soak_tests() {
  run env TIMELOOM_SOAK=1 go test -count=1 -timeout=6h "${packages[@]}"
  if [[ -z ${PACKAGES:-} && -x .tools/venv/bin/python && -x build/timeloom ]]; then
    run env TIMELOOM_SOAK=1 .tools/venv/bin/python -m pytest
  fi
}

soak_race() {
  run go test -race -count=1 -timeout=2h "${packages[@]}"
}

soak_fuzz() {
  local dirs dir target
  dirs=$(go list -f '{{.Dir}}' "${packages[@]}") || failures+=("go list")
  while read -r dir; do
    for target in $(sed -nE 's/^func (Fuzz[A-Za-z0-9_]*)\(.*/\1/p' "$dir"/*_test.go 2>/dev/null | grep -E "${FUZZ:-.}"); do
      run go test -run='^$' -fuzz="^$target\$" -fuzztime="${FUZZTIME:-2m}" -fuzzminimizetime=2s "$dir" </dev/null
    done
  done <<<"$dirs"
}

[[ $# -gt 0 ]] || set -- tests race fuzz
for stage; do
  if ! declare -F "soak_$stage" >/dev/null; then
    echo "usage: $0 [tests] [race] [fuzz]" >&2
    exit 2
  fi
done
for stage; do
  "soak_$stage"
done

if [[ ${#failures[@]} -gt 0 ]]; then
  printf 'failed: %s\n' "${failures[@]}" >&2
  exit 1
fi
