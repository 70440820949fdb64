#!/usr/bin/env bash
# check-corpus.sh BITWELD SET...: holds bitweld against LLVM 22 on folders that corpus/make-corpus built.
set -euo pipefail
bitweld=$(realpath "${1:?usage: check-corpus.sh BITWELD SET...}")
shift
scripts=$(realpath "$(dirname "$0")")
PATH=${LLVM_BIN:-/usr/lib/llvm-22/bin}:$PATH
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# check TITLE COMMAND...
check() {
  printf '%-8s%-58s' "$set" "$1"
  "${@:2}" >"$work/log" 2>&1 || { echo FAILED; head -c 4000 "$work/log"; exit 1; }
  echo ok
}

no_larger() { (($(stat -c %s "$1") <= $(stat -c %s "$2"))); }

prints_as_llvm_does() {
  local file
  for file; do cmp <(llvm-dis "$file" -o -) <("$bitweld" dis "$file" -o -) || return; done
}

without_comments() { sed -E '/^;/d; s/ +; (preds = |No predecessors).*//'; }

# Text does not give the width of an enumerator, so llvm-as merges a few nodes too. Its result is the reference.
text_assembles() {
  llvm-dis "$1" -o "$work/text.ll" && "$bitweld" as "$work/text.ll" -o "$work/again.bc" &&
    cmp <(llvm-as "$work/text.ll" -o - | llvm-dis | without_comments) <(llvm-dis "$work/again.bc" -o - | without_comments)
}

same_for_any_threads() {
  local threads
  for threads in 1 8; do "$bitweld" "$@" --threads "$threads" -o - | cmp - <("$bitweld" "$@" --threads 2 -o -) || return; done
}

runs() { clang -w "$1" -lm -o "$work/program" && [[ $("$work/program") == "338350 3,2,1" ]]; }

for folder; do
  set=$(basename "$folder")
  inputs=("$folder"/*.bc)
  flags=()
  [[ ${inputs[0]} != */kernel.bc ]] || flags=(--only-needed --internalize)
  theirs=$work/theirs.bc ours=$work/ours.bc
  llvm-link --suppress-warnings --preserve-bc-uselistorder=false "${flags[@]}" "${inputs[@]}" -o "$theirs"

  check "links" "$bitweld" link "${flags[@]}" "${inputs[@]}" -o "$ours"
  check "the result is llvm-link's program" "$scripts/same-module" "$theirs" "$ours"
  check "it is no larger ($(stat -c %s "$ours") against $(stat -c %s "$theirs") bytes)" no_larger "$ours" "$theirs"
  case $set in
  c) check "it runs" runs "$ours" ;;
  gpu | rocm) check "it compiles for gfx90a" llc -mcpu=gfx90a -filetype=obj "$ours" -o /dev/null ;;
  esac
  check "dis equals llvm-dis on both results" prints_as_llvm_does "$theirs" "$ours"
  # On upgrading ROCm's libraries, LLVM leaves behind an unused declaration of a lifetime intrinsic that never existed.
  [[ $set == rocm ]] || check "dis equals llvm-dis on every input" prints_as_llvm_does "${inputs[@]}"
  check "as of the text loads as the same text" text_assembles "$theirs"
  check "link gives the same bytes for 1, 2 and 8 threads" same_for_any_threads link "${flags[@]}" "${inputs[@]}"
  check "so does dis" same_for_any_threads dis "$theirs"
  check "so does as" same_for_any_threads as "$work/text.ll"
done
