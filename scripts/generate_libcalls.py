#!/usr/bin/env python3
"""Prints linker/src/lto/libcalls.txt: the runtime functions that code generators may call, and on which targets.

The names come from the headers of the LLVM in $LLVM_INCLUDE. Which targets have each is found by asking the
llvm-lto2 in $LLVM_BIN what it refuses to internalize.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

INCLUDE = Path(os.environ.get("LLVM_INCLUDE", "/usr/lib/llvm-22/include")) / "llvm"
BIN = Path(os.environ.get("LLVM_BIN", "/usr/lib/llvm-22/bin"))
# The letter that stands for each target, as in linker/src/lto/libcalls.rs.
TARGETS = {
    "x": "x86_64-unknown-linux-gnu",
    "a": "aarch64-unknown-linux-gnu",
    "g": "amdgcn-amd-amdhsa",
    "n": "nvptx64-nvidia-cuda",
}


def run(tool: str, *arguments: str | Path, text: str | None = None) -> str:
    return subprocess.run([BIN / tool, *arguments], input=text, text=True, capture_output=True, check=True).stdout


def preserved(names: list[str], triple: str, folder: Path) -> set[str]:
    definitions = "".join(f'define void @"{name}"() {{ ret void }}\n' for name in names)
    module, out = folder / "module.bc", folder / "out"
    run("opt", "-o", module, text=f'target triple = "{triple}"\n{definitions}')
    resolutions = [f"-r={module},{name},pl" for name in names]
    run("llvm-lto2", "run", module, "-O0", "--select-save-temps=internalize", "-filetype=null", "-o", out, *resolutions)
    return set(run("llvm-nm", "-gj", folder / "out.0.2.internalize.bc").split())


def main() -> None:
    table = (INCLUDE / "IR/RuntimeLibcalls.inc").read_text().split("RuntimeLibcallImplNameTableStorage[] =")[1]
    names = sorted({*re.findall(r'"([\w.$@]+)\\0"', table.split(";")[0]), "__ssp_canary_word", "__stack_chk_guard"})
    with tempfile.TemporaryDirectory() as folder:
        found = {letter: preserved(names, triple, Path(folder)) for letter, triple in TARGETS.items()}
    for name in names:
        print(name, "".join(letter for letter in TARGETS if name in found[letter]) or "-")


if __name__ == "__main__":
    main()
