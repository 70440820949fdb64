#!/usr/bin/env bash
# Installs the last commit with `cargo install --git`, and from the crates that `cargo package` builds, and links the
# example with each result outside the checkout. Both are debug builds, since it is the packaging that is checked.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
export CARGO_TARGET_DIR=$root/target/install
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp "$root"/corpus/example/*.ll "$work"
cd "$work"

links_example() { PATH=$work/$1/bin bitweld link -S main.ll counter.ll | grep '^define i32 @next'; }

cargo install --quiet --debug --locked --git "file://$root" --root from-git bitweld
links_example from-git

cargo package --quiet --locked --workspace --no-verify --allow-dirty --manifest-path "$root/Cargo.toml"
patches=()
for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
  tar -xzmf "$crate"
  folder=$(basename "$crate" .crate)
  [[ $folder == bitweld-[0-9]* ]] || patches+=(--config "patch.crates-io.${folder%-*}.path='$work/$folder'")
done
cargo install --quiet --debug --path bitweld-[0-9]* --root from-crates "${patches[@]}"
links_example from-crates
