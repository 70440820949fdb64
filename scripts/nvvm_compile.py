#!/usr/bin/env python3
"""nvvm_compile.py LIBNVVM ARCH MODULE...: prints the PTX that NVIDIA's libnvvm makes of LLVM 7 bitcode."""

import ctypes
import sys
from pathlib import Path

library, arch, *modules = sys.argv[1:]
nvvm, program = ctypes.CDLL(library), ctypes.c_void_p()


def fetch(what: str) -> str:
    size = ctypes.c_size_t()
    getattr(nvvm, f"nvvmGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value + 1)
    getattr(nvvm, f"nvvmGet{what}")(program, text)
    return text.value.decode()


nvvm.nvvmCreateProgram(ctypes.byref(program))
for module in modules:
    contents = Path(module).read_bytes()
    nvvm.nvvmAddModuleToProgram(program, contents, ctypes.c_size_t(len(contents)), module.encode())
if nvvm.nvvmCompileProgram(program, 1, (ctypes.c_char_p * 1)(f"-arch={arch}".encode())):
    sys.exit(fetch("ProgramLog"))
print(fetch("CompiledResult"))
