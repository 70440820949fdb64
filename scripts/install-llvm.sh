#!/usr/bin/env bash
# Usage: install-llvm.sh [RELEASE...]
#
# Puts each LLVM release, by default all from 7 to 22, in $LLVM_RELEASES/N (~/.cache/llvm/N) with its bin/ and include/.
# Debian's packages are used where it has them, which needs root, and conda-forge's otherwise, which needs micromamba.
set -euo pipefail
releases=${LLVM_RELEASES:-$HOME/.cache/llvm}
mkdir -p "$releases"
(($#)) || set -- {7..22}

for release; do
  folder=$releases/$release debian=/usr/lib/llvm-$release
  [[ -e $folder/include/llvm/IR/Intrinsics.td ]] && continue
  if [[ -e $debian/include/llvm/IR/Intrinsics.td ]]; then
    ln -s "$debian" "$folder"
  elif apt-get install --simulate "llvm-$release-dev" >/dev/null 2>&1; then
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "llvm-$release-dev" >/dev/null
    ln -s "$debian" "$folder"
  else
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "llvmdev=$release"
  fi
  echo "LLVM $release is in $folder"
done
