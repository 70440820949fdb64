#!/usr/bin/env bash
# check-cuda.sh BITWELD CUDA: holds bitweld against NVIDIA's tools, none of which needs a GPU.
# CUDA is a folder with bin/{ptxas,nvlink,fatbinary,cuobjdump}, nvvm/libdevice and nvvm/lib64/libnvvm.so.
source "$(dirname "$0")/checks.sh"
cuda=$(realpath "${2:?the second argument is the folder of CUDA}")
PATH=$PATH:$cuda/bin
cd "$work"
"$bitweld" install-shims shims
flags=(-x cuda --offload-arch=sm_90 -nogpuinc -nogpulib --cuda-feature=+ptx80 -O2 -w)
clang "${flags[@]}" --cuda-device-only -emit-llvm -c "$root/corpus/kernel.cu" -o kernel.bc

links_libdevice() {
  "$bitweld" link --only-needed --internalize kernel.bc "$cuda"/nvvm/libdevice/libdevice.10.bc -o linked.bc &&
    opt -O2 -mcpu=sm_90 linked.bc | llc -mcpu=sm_90 -mattr=+ptx80 -o linked.ptx && ptxas -arch sm_90 linked.ptx -o linked.cubin
}
check "a kernel links with libdevice, and ptxas accepts its PTX" links_libdevice

through_libnvvm() {
  "$bitweld" as kernel.bc --llvm 7 -o old.bc &&
    "$root/scripts/nvvm_compile.py" "$cuda"/nvvm/lib64/libnvvm.so compute_90 old.bc "$cuda"/nvvm/libdevice/libdevice.10.bc >nvvm.ptx &&
    grep -q '\.entry wave' nvvm.ptx && ptxas -arch sm_90 nvvm.ptx -o nvvm.cubin
}
check "written for LLVM 7, it compiles through libnvvm" through_libnvvm

reads_fatbin() {
  fatbinary --create=fat.bin --64 "$@" --image3=kind=elf,sm=90,file=linked.cubin --image3=kind=ptx,sm=90,file=linked.ptx &&
    rm -rf images && "$bitweld" offload extract fat.bin -o images && cmp images/*.cubin linked.cubin &&
    grep -q '\.entry wave' images/*.ptx && [[ $("$bitweld" offload list fat.bin | grep -c wave) -ge 2 ]]
}
check "a fat binary gives back its cubin and its PTX" reads_fatbin --compress=false
check "so does a compressed one" reads_fatbin --compress-all
check "so does one that is compressed for size" reads_fatbin --compress-all --compress-mode=size

links_through_shims() {
  local unit common=(--cuda-path="$cuda" -fgpu-rdc --offload-new-driver "$@")
  export COMPILER_PATH=$work/shims
  for unit in main scale offset; do clang "${flags[@]}" "${common[@]}" -cuid=$unit -c "$root/corpus/offload/gpu/$unit.cu" || return; done
  clang++ -v -w "${common[@]}" --offload-arch=sm_90 --offload-link {main,scale,offset}.o -Wl,--unresolved-symbols=ignore-all \
    -Wl,--device-compiler=--cuda-feature=+ptx80 -o app 2>commands ||
    { cat commands; return 1; }
  grep -q "$work/shims/clang-linker-wrapper" commands && cuobjdump --list-elf app | grep -q sm_90 && "$bitweld" offload list app | grep -q cubin
}
check "a CUDA program links through the shims" links_through_shims
check "so does it with -foffload-lto" links_through_shims -foffload-lto
