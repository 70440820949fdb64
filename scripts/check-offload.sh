#!/usr/bin/env bash
# check-offload.sh BITWELD FIXTURES: holds lto, the containers and the shims against what corpus/make-offload-fixtures built.
source "$(dirname "$0")/checks.sh"
fixtures=$(realpath "${2:?the second argument is the folder of fixtures}")
shims=$work/shims out=$work/out
"$bitweld" install-shims "$shims"

# check_in TITLE FOLDER COMMAND...
check_in() { cd "$fixtures/$2" && check "$1" "${@:3}"; }

same_merge() { "$bitweld" lto "${@:2}" --save-temps -o "$out" && same_module "$1.0.2.internalize.bc" "$out.0.2.internalize.bc"; }
same_link() { same_merge "$@" && diff "$1.resolution.txt" "$out.resolution.txt"; }
replays() { same_merge "$1" --resolution "$1.resolution.txt"; }
program_runs() { "$bitweld" lto a.o b.o c.o native.o libmember.a -o "$out.bc" && clang -w "$out.bc" native.o -o "$out" && "$out"; }

for kind in summary no-summary; do
  check_in "lto/$kind: lld's resolutions and module" "lto/$kind" same_link app a.o b.o c.o native.o libmember.a
  check_in "lto/$kind: replays lld's resolutions" "lto/$kind" replays app
  check_in "lto/$kind: the program runs" "lto/$kind" program_runs
done
check_in "lto/edge: a program with --wrap" lto/edge same_link exe edge1.bc edge2.bc -e main --wrap=wrapped
check_in "lto/edge: a shared library" lto/edge same_link shared edge1.bc edge2.bc -shared
for case in hip/new:gfx90a hip/new:gfx1030 omp-gpu/amd:gfx90a omp-gpu/amd:gfx1030 omp-gpu/nvidia:sm_90 cuda:sm_90; do
  check_in "$case: the device link" "${case%:*}" same_merge "${case#*:}" --offload-arch "${case#*:}" -shared main.o scale.o libdev.a
done

links_images() {
  llvm-link {main,scale,offset}.gfx90a.bc -o "$out.llvm" && "$bitweld" link --offload-arch gfx90a {main,scale,offset}.o -o "$out" &&
    same_module "$out.llvm" "$out"
}
check_in "hip/new: link of one target's images" hip/new links_images

amd=amdgcn-amd-amdhsa
targets=-targets=host-x86_64-unknown-linux-gnu,hip-$amd--gfx90a,hip-$amd--gfx1030
packs() {
  "$shims/llvm-offload-binary" -o "$out" --image=file=main.{gfx90a.bc\,arch=gfx90a,gfx1030.bc\,arch=gfx1030},triple=$amd,kind=hip &&
    cmp "$out" two-images.bin
}
bundles() { "$shims/clang-offload-bundler" -type="$1" "$targets" -input={/dev/null,main.{gfx90a,gfx1030}."$1"} -output="$out" "${@:2}"; }
bundles_alike() { bundles "$1" && cmp "$out" "bundle.$1"; }
unbundles() { "$1" -type=bc -unbundle -targets=hip-$amd--gfx1030 -input="$2" -output="$out.image" && cmp "$out.image" main.gfx1030.bc; }
compresses() { COMPRESSED_BUNDLE_FORMAT_VERSION=$1 bundles bc -compress && unbundles clang-offload-bundler "$out"; }
sections() { llvm-readelf -SW "$1" | grep -o '__CLANG[^ ]* .*' | awk '{ print $1, $2, $7 }' && llvm-objdump -s "$1" | grep -v 'file format'; }
bundles_object() {
  local inputs=(-input=../lto/summary/native.o -input=main.{gfx90a,gfx1030}.bc)
  clang-offload-bundler -type=o "$targets" "${inputs[@]}" -output="$out.llvm" &&
    "$shims/clang-offload-bundler" -type=o "$targets" "${inputs[@]}" -output="$out" &&
    diff <(sections "$out.llvm" | sed -n '/^__CLANG/p; /section __CLANG/,$p') <(sections "$out" | sed -n '/^__CLANG/p; /section __CLANG/,$p')
}
check_in "containers: offload binaries equal LLVM's" containers packs
check_in "containers: a binary bundle equals LLVM's" containers bundles_alike bc
check_in "containers: a text bundle equals LLVM's" containers bundles_alike ll
check_in "containers: an object's sections equal LLVM's" containers bundles_object
for version in 2 3; do
  check_in "containers: reads LLVM's compressed bundle, version $version" containers unbundles "$shims/clang-offload-bundler" "bundle-v$version.ccob"
  check_in "containers: LLVM reads ours, version $version" containers compresses "$version"
done

# through_shims TOOL CLANG-ARGUMENTS...: runs clang, and checks that it ran our TOOL.
through_shims() { COMPILER_PATH=$shims clang++ -v "${@:2}" 2>"$work/commands" || { cat "$work/commands"; return 1; }; grep -q "$shims/$1" "$work/commands"; }

# build SOURCES EXTENSION TOOL FLAGS...: main.o, scale.o and libdev.a in a fresh folder, which it enters.
build() {
  local unit
  rm -rf "$work/build" && mkdir "$work/build" && cd "$work/build" || return
  for unit in main scale offset unused; do
    (cd "$root/corpus/offload" && through_shims "$3" -O1 -fno-inline -cuid="$unit" "${@:4}" -c "$1/$unit.$2" -o "$work/build/$unit.o") || return
  done
  llvm-ar rcs libdev.a offset.o unused.o
}

openmp_runs() {
  local expected=$PWD/app.stdout flags=(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu "$@")
  build omp cpp llvm-offload-binary "${flags[@]}" &&
    through_shims clang-linker-wrapper "${flags[@]}" -fuse-ld=lld -Wl,--device-compiler=-fuse-ld=lld,-rpath,"$bin/../lib" main.o scale.o libdev.a -o app &&
    OMP_TARGET_OFFLOAD=MANDATORY ./app | diff - "$expected"
}
check_in "shims: OpenMP builds and runs" omp-host/object openmp_runs
check_in "shims: OpenMP with -foffload-lto builds and runs" omp-host/lto openmp_runs -foffload-lto

# hip_runs DRIVER-FLAG COMPILING-TOOL LINKING-TOOL
hip_runs() {
  local reference=$PWD flags=(-fgpu-rdc "$1") link=(-O1 --hip-link -no-hip-rt main.o scale.o "$PWD/runtime.o" -L. -ldev -o app)
  build gpu cu "$2" -x hip "${flags[@]}" --offload-arch=gfx90a,gfx1030 -nogpuinc -nogpulib -fhip-new-launch-api &&
    through_shims "$3" "${flags[@]}" --offload-arch=gfx90a,gfx1030 "${link[@]}" && ./app | diff - "$reference/app.stdout" &&
    through_shims "$3" "${flags[@]}" --offload-arch=gfx90a,gfx1030 --offload-compress "${link[@]}" && ./app | diff - "$reference/app-compressed.stdout" &&
    mv libdev.a whole.a && "$bitweld" offload prune whole.a --keep gfx90a -o libdev.a && (($(stat -c %s libdev.a) < $(stat -c %s whole.a))) &&
    "$bitweld" offload prune main.o --keep gfx90a -o main.o && "$bitweld" offload prune scale.o --keep gfx90a -o scale.o &&
    clang++ "${flags[@]}" --offload-arch=gfx90a "${link[@]}" && ./app | diff - "$reference/app.stdout"
}
check_in "shims: HIP's old driver, also compressed and pruned" hip/old hip_runs --no-offload-new-driver clang-offload-bundler{,}
check_in "shims: HIP's new driver, also compressed and pruned" hip/new hip_runs --offload-new-driver llvm-offload-binary clang-linker-wrapper
