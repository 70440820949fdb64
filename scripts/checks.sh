# What the check-*.sh scripts share. They source it with the binary under test as their first argument.
set -euo pipefail
bitweld=$(realpath "${1:?the first argument is the bitweld binary}")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
bin=${LLVM_BIN:-/usr/lib/llvm-22/bin}
PATH=$bin:$PATH
work=$(mktemp -d)
failures=0
trap 'status=$?; rm -r "$work"; exit $((status | failures))' EXIT

# check TITLE COMMAND...
check() {
  printf '%-76s' "$1"
  if ("${@:2}") >"$work/log" 2>&1; then echo ok; else echo FAILED; head -c 2000 "$work/log"; failures=1; fi
}

same_module() { "$root/scripts/same-module" "$@"; }

# prints TEXT COMMAND...
prints() { diff <(echo "$1") <("${@:2}"); }
