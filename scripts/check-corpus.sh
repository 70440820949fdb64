#!/usr/bin/env bash
# check-corpus.sh BITWELD SET...: holds bitweld against LLVM 22 on folders that corpus/make-corpus built.
source "$(dirname "$0")/checks.sh"
theirs=$work/theirs.bc ours=$work/ours.bc text=$work/text.ll expected=$work/expected actual=$work/actual

no_larger() { (($(stat -c %s "$1") <= $(stat -c %s "$2"))); }

runs() { clang -w "$1" -lm -o "$work/program" && prints "338350 3,2,1" "$work/program"; }

prints_as_llvm_does() {
  local file
  for file; do cmp <(llvm-dis "$file" -o -) <("$bitweld" dis "$file" -o -) || return; done
}

without_comments() { sed -E '/^;/d; s/ +; (preds = |No predecessors).*//'; }

# Text does not give the width of an enumerator, so llvm-as merges a few nodes too. Its result is the reference.
text_assembles() {
  llvm-dis "$theirs" -o "$text" && "$bitweld" as "$text" -o "$actual" &&
    cmp <(llvm-as "$text" -o - | llvm-dis | without_comments) <(llvm-dis "$actual" -o - | without_comments)
}

same_for_any_threads() {
  local threads
  for threads in 1 8; do "$bitweld" "$@" --threads "$threads" -o - | cmp - <("$bitweld" "$@" --threads 2 -o -) || return; done
}

resolves_as_lld_does() {
  ld.lld -shared --lto-O0 --lto-emit-llvm --save-temps "$@" -o "$expected" && "$bitweld" lto -shared --save-temps "$@" -o "$actual" &&
    cmp {"$expected","$actual"}.resolution.txt && same_module {"$expected","$actual"}.0.2.internalize.bc
}

lto_runs() { "$bitweld" lto "$@" -o "$actual.bc" && runs "$actual.bc"; }

lists_as_llvm_does() { rm -f "$work/all.a" && llvm-ar rcs "$work/all.a" "$@" && cmp <(llvm-nm "$@" "$work/all.a") <("$bitweld" nm "$@" "$work/all.a"); }

extracts_as_llvm_does() {
  local name
  name=$(llvm-nm "$theirs" | awk '$2 ~ /[TW]/ { name[n++] = $3 } END { print name[int(n / 2)] }')
  llvm-extract --func "$name" "$@" "$theirs" -o "$expected" && "$bitweld" extract --func "$name" "$@" "$theirs" -o "$actual" &&
    same_module "$expected" "$actual" --any-unit-order
}

strips_as_llvm_does() { opt -strip-debug "$theirs" -o "$expected" && "$bitweld" strip "$theirs" -o "$actual" && same_module "$expected" "$actual"; }

sizes_add_up() {
  "$bitweld" size --json "$theirs" | python3 -c 'import json, os, sys
views = [rows for key, rows in json.load(sys.stdin).items() if key.startswith("by_")]
assert {sum(row["size"] for row in rows) for rows in views} == {os.path.getsize(sys.argv[1])}' "$theirs"
}

for folder in "${@:2}"; do
  set=$(basename "$folder") inputs=("$folder"/*.bc) flags=()
  [[ ${inputs[0]} != */kernel.bc ]] || flags=(--only-needed --internalize)
  llvm-link --suppress-warnings --preserve-bc-uselistorder=false "${flags[@]}" "${inputs[@]}" -o "$theirs"
  "$bitweld" link --suppress-warnings "${flags[@]}" "${inputs[@]}" -o "$ours"

  check "$set: link gives llvm-link's program" same_module "$theirs" "$ours"
  check "$set: it is no larger ($(stat -c %s "$ours") against $(stat -c %s "$theirs") bytes)" no_larger "$ours" "$theirs"
  case $set in
  c) check "$set: it runs" runs "$ours" && check "$set: so does the result of lto" lto_runs "${inputs[@]}" ;;
  gpu | rocm) check "$set: it compiles for gfx90a" clang -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -w "$ours" -o "$actual" ;;
  esac
  [[ $set != c && $set != cxx ]] || check "$set: lto -shared gives lld's resolutions and module" resolves_as_lld_does "${inputs[@]}"
  check "$set: dis equals llvm-dis on both results" prints_as_llvm_does "$theirs" "$ours"
  # On upgrading ROCm's libraries, LLVM leaves behind an unused declaration of a lifetime intrinsic that never existed.
  [[ $set == rocm ]] || check "$set: dis equals llvm-dis on every input" prints_as_llvm_does "${inputs[@]}"
  check "$set: as of the text loads as llvm-as's result does" text_assembles
  check "$set: link gives the same bytes for 1, 2 and 8 threads" same_for_any_threads link "${flags[@]}" "${inputs[@]}"
  check "$set: so does dis" same_for_any_threads dis "$theirs"
  check "$set: so does as" same_for_any_threads as "$text"
  check "$set: nm equals llvm-nm on every input, and on an archive" lists_as_llvm_does "${inputs[@]}"
  [[ $set != c ]] || check "$set: dump shows llvm-bcanalyzer's records" "$root/scripts/compare_dump.py" "$bitweld" "${inputs[@]}"
  check "$set: extract gives llvm-extract's module" extracts_as_llvm_does
  check "$set: so does extract --recursive" extracts_as_llvm_does --recursive
  check "$set: so does extract --delete" extracts_as_llvm_does --delete
  check "$set: strip gives the module of opt -strip-debug" strips_as_llvm_does
  check "$set: the parts that size reports add up" sizes_add_up
  check "$set: diff finds nothing between llvm-link's result and ours" "$bitweld" diff "$theirs" "$ours"
  check "$set: nor between that and its text" "$bitweld" diff "$theirs" "$text"
done
