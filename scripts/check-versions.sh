#!/usr/bin/env bash
# check-versions.sh BITWELD CORPUS: holds --llvm N against each release that scripts/install-llvm.sh has installed.
# CORPUS has the sets c, cxx and rust of corpus/make-corpus.
source "$(dirname "$0")/checks.sh"
corpus=$(realpath "${2:?the second argument is the corpus}")
releases=${LLVM_RELEASES:-$HOME/.cache/llvm}
cd "$work"

# verifies N FILE: LLVM N accepts the file, and keeps its debug info.
verifies() {
  local pass=-passes=verify
  (($1 >= 13)) || pass=-verify
  "$releases/$1/bin/opt" "$pass" "$2" -S -o loaded.ll 2>messages && [[ ! -s messages ]] && grep -q DILocalVariable loaded.ll || { cat messages; false; }
}

written_verifies() { "$bitweld" as "$2.bc" --llvm "$1" -o old.bc && verifies "$1" old.bc && "$bitweld" verify old.bc; }

text_verifies() { "$bitweld" dis c.bc --llvm "$1" -o old.ll && verifies "$1" old.ll; }

# The fast instruction selector of LLVM 12 and 13 miscompiles this program.
runs() {
  written_verifies "$1" c && "$releases/$1/bin/llc" -O0 -fast-isel=false -relocation-model=pic -filetype=obj old.bc -o old.o &&
    clang old.o -lm -o program && prints "338350 3,2,1" ./program
}

for set in c cxx rust; do "$bitweld" link "$corpus/$set"/*.bc -o "$set.bc"; done
for release in {7..22}; do
  check "c, written for LLVM $release, verifies, compiles and runs" runs "$release"
  check "so does its text verify" text_verifies "$release"
done
for set in cxx rust; do
  for release in 14 19; do check "$set, written for LLVM $release, verifies" written_verifies "$release" "$set"; done
done
