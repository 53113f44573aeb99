#!/usr/bin/env bash
# The long tests: `scripts/soak.sh [tests] [race] [arm64] [fuzz]`, by default all four.
#
#   tests  the Go tests with TIMELOOM_SOAK=1, and the Python tests too once `make tools build` has run
#   race   the quick Go tests under the race detector
#   arm64  the quick Go tests of the packages without cgo, built for arm64 and run under qemu-user
#   fuzz   every Fuzz target for FUZZTIME (default 2m); FUZZ is a pattern that picks some by name
#
# PACKAGES (default ./...) narrows them all. A failure does not stop the run: the failures are listed at the end.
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

soak_arm64() {
  local pure
  if [[ $(go env GOARCH) == arm64 ]]; then
    return # the other stages have run there
  fi
  if ! command -v qemu-aarch64 >/dev/null; then
    failures+=("arm64: qemu-aarch64 is missing; on Debian, apt-get install qemu-user")
    return
  fi
  pure=$(go list -test -f '{{.ImportPath}} {{.Deps}}' "${packages[@]}" | grep -v duckdb | sed -n 's/\.test \[.*//p')
  # shellcheck disable=SC2086 # one word for each package
  run env GOARCH=arm64 CGO_ENABLED=0 go test -count=1 -timeout=2h -exec=qemu-aarch64 $pure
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

[[ $# -gt 0 ]] || set -- tests race arm64 fuzz
for stage; do
  if ! declare -F "soak_$stage" >/dev/null; then
    echo "usage: $0 [tests] [race] [arm64] [fuzz]" >&2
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
