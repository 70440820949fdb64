#!/usr/bin/env python3
"""Makes up small modules, and holds `bitweld link` against llvm-link and `bitweld lto` against lld."""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True
from module_graph import differences

BIN = os.environ.get("LLVM_BIN", "/usr/lib/llvm-22/bin")
HEADER = """target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
"""
FUNCTIONS, VARIABLES, ALIASES = ["f0", "f1", "f2", "f3"], ["v0", "v1", "v2"], ["a0", "a1"]
COMMON = "v0"
WEAK = ["weak", "weak_odr", "linkonce", "linkonce_odr"]


def make_module(generator: random.Random, unit: int, keeps_locals_apart: bool) -> str:
    """Each definition holds the number of its module, which shows whose copy won."""
    choose, lines, targets, locals_ = generator.choice, [], [], []
    names = [name for name in FUNCTIONS + VARIABLES if generator.random() < 0.8] or ["f0"]
    for name in names:
        linkage = choose(
            ["", "internal", "private", "available_externally", "external", "external", "extern_weak", *WEAK * 2]
        )
        is_local, is_declared = linkage in ("internal", "private"), linkage.startswith("extern")
        head = linkage if is_local else f"{linkage} {choose(['', '', '', 'hidden', 'protected'])}"
        address = choose(["", "", "unnamed_addr", "local_unnamed_addr"])
        locals_ += [name] * is_local
        # lld hides a common symbol if a copy that need not be exported follows it.
        address = "" if (name, linkage) == (COMMON, "linkonce_odr") else address
        in_comdat = linkage in WEAK and generator.random() < 0.5
        if in_comdat:
            lines.append(f"${name} = comdat any")
        elif not is_declared and linkage != "available_externally":
            targets.append(name)
        if name in FUNCTIONS and is_declared:
            lines.append(f"declare {head} ptr @{name}() {address}")
        elif name in FUNCTIONS:
            body = f"store i32 {unit}, ptr @{choose(names)} ret ptr @{choose(names)}"
            lines.append(f"define {head} ptr @{name}() {address} {'comdat' * in_comdat} {{ {body} }}")
        elif is_declared:
            lines.append(f"@{name} = {head} {address} global {{ i32, ptr }}")
        elif name == COMMON and not in_comdat and not is_local and generator.random() < 0.5:
            size, align = choose([4, 8, 16]), choose([4, 16])
            lines.append(f"@{name} = common global [{size} x i8] zeroinitializer, align {align}")
        else:
            value = f"{{ i32, ptr }} {{ i32 {unit}, ptr @{choose(names)} }}"
            lines.append(f"@{name} = {head} {address} global {value}{', comdat' * in_comdat}")
    for name in ALIASES:
        if targets and generator.random() < 0.25:
            lines.append(f"@{name} = {choose(['weak', 'weak_odr', 'internal'])} alias i8, ptr @{choose(targets)}")
    functions = [name for name in names if name in FUNCTIONS]
    if functions and generator.random() < 0.5:
        entry, key = "{ i32, ptr, ptr }", choose(["null", f"@{choose(names)}"])
        value = f"[1 x {entry}] [{entry} {{ i32 {unit}, ptr @{choose(functions)}, ptr {key} }}]"
        lines.append(f"@llvm.global_ctors = appending global {value}")
    if generator.random() < 0.3:
        lines.append(f'@llvm.used = appending global [1 x ptr] [ptr @{choose(names)}], section "llvm.metadata"')
    text = HEADER + "\n".join(lines) + "\n"
    return re.sub(r"@(\w+)", lambda match: match[0] + "_local" * (keeps_locals_apart and match[1] in locals_), text)


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, encoding="latin-1", check=False, timeout=60)


def loses_definition(result: str, inputs: list[str]) -> bool:
    """Whether llvm-link has left undefined what an earlier input offered, which bitweld deliberately defines."""
    declared = re.findall(r"^declare [^@]*@(\w+)|^@(\w+) = extern", result, re.MULTILINE)
    offered = (rf"^define linkonce[^@]*@{name}\(|^@{name} = linkonce" for name in map("".join, declared))
    return any(re.search(pattern, text, re.MULTILINE) for pattern in offered for text in inputs)


def compare(bitweld: str, case: str, command: str) -> str:
    generator = random.Random(case)
    # lld takes a local of an earlier module for a reason to drop an available_externally namesake.
    texts = [make_module(generator, unit, command == "lto") for unit in range(1, generator.randint(3, 5))]
    with tempfile.TemporaryDirectory() as folder:
        inputs = [Path(folder, f"{unit}.bc") for unit in range(len(texts))]
        for text, path in zip(texts, inputs):
            subprocess.run([bitweld, "as", "-o", path], input=text, text=True, check=True)
        outputs = [f"{folder}/theirs", f"{folder}/ours"]
        if command == "link":
            flags, suffix, reference = generator.choice([[], [], ["--only-needed"]]), "", [f"{BIN}/llvm-link"]
        else:
            flags = ["--save-temps", *generator.choice([["-shared"], ["-e", "f0"]])]
            suffix, reference = ".0.2.internalize.bc", [f"{BIN}/ld.lld", "--lto-O0", "--lto-emit-llvm"]
        theirs = run(*reference, *flags, *inputs, "-o", outputs[0])
        ours = run(bitweld, command, *flags, *inputs, "-o", outputs[1])
        if ours.returncode == 1 and theirs.returncode and re.search("duplicate symbol", ours.stderr):
            return "both refuse"
        if theirs.returncode and not ours.returncode and re.search("Alias must point|[Bb]roken", theirs.stderr):
            return "deliberate fixes"
        found = [theirs.stderr, ours.stderr]
        if not theirs.returncode and not ours.returncode:
            expected, actual = (run(f"{BIN}/llvm-dis", output + suffix, "-o", "-").stdout for output in outputs)
            found = differences(expected, actual) if expected else ["LLVM's result does not load"]
            if found and command == "link" and loses_definition(expected, texts):
                return "deliberate fixes"
    if not found:
        return "the same"
    print(
        f"=== {command} {' '.join(flags)}, case {case}",
        *(text.removeprefix(HEADER) for text in texts),
        *found,
        sep="\n",
    )
    return "disagreements"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bitweld")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    cases, failed = [f"{options.seed}.{number}" for number in range(options.count)], False
    for command in ("link", "lto"):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            totals = Counter(pool.map(compare, [options.bitweld] * len(cases), cases, [command] * len(cases)))
        print(f"{command}: {dict(sorted(totals.items()))}")
        failed |= totals["disagreements"] > 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
