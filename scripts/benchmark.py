#!/usr/bin/env python3
"""Times what scripts/race does not: the other commands, other kinds of input, the library, and growth with size.

Each row has the median of several runs. CORPUS has the sets c, cxx and rust of corpus/make-corpus, after a race.
"""

import argparse
import multiprocessing
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

BIN = os.environ.get("LLVM_BIN", "/usr/lib/llvm-22/bin")
Word = str | Path


def run_once(command: list[Word], folder: Path) -> tuple[float, float]:
    """Milliseconds and peak MB. Status 1 is allowed only for a comparison."""
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status and not (status == 256 and any(str(word).endswith("diff") for word in command[:2])):
        raise RuntimeError(f"failed: {command[:6]}")
    return (time.perf_counter() - start) * 1000, usage.ru_maxrss / 1024


class Bench:
    def __init__(self, bitweld: Path, corpus: Path, runs: int) -> None:
        self.bitweld, self.corpus, self.runs = bitweld, corpus, runs
        # A child's peak memory starts at its parent's, so commands are started by a process that stays small.
        self.launcher = multiprocessing.Pool(1)

    def run(self, *arguments: Word) -> None:
        subprocess.run([self.bitweld, *arguments], check=True, stdout=subprocess.DEVNULL)

    def measure(self, command: list[Word]) -> tuple[float, float]:
        results = [self.launcher.apply(run_once, (command, Path.cwd())) for _ in range(self.runs)]
        return statistics.median(time for time, _ in results), statistics.median(memory for _, memory in results)

    def row(self, title: str, arguments: list[Word], peer: list[Word] | None = None, program: Word = "") -> None:
        wall, memory = self.measure([program or self.bitweld, *arguments])
        line = f"{title:58}{wall:9.1f} ms{memory:6.0f} MB"
        if peer:
            peer_wall, _ = self.measure([f"{BIN}/{peer[0]}", *peer[1:]])
            line += f"   {peer[0]} {peer_wall:.1f} ms, {peer_wall / wall:.1f}x"
        print(line, flush=True)


def commands(bench: Bench) -> None:
    small = min((bench.corpus / "c").glob("*.bc"), key=lambda path: abs(path.stat().st_size - 10_000))
    examples = bench.bitweld.parent / "examples"
    for name, file in [("10 KB", small), ("rust", bench.corpus / "rust/derived/module.bc")]:
        bench.row(f"{name}: verify", ["verify", file], ["opt", "-disable-output", file])
        bench.row(f"{name}: dis", ["dis", file, "-o", "text.ll"], ["llvm-dis", file, "-o", "out"])
        bench.row(f"{name}: as of bitcode", ["as", file, "-o", "out"], ["opt", file, "-o", "out"])
        bench.row(f"{name}: as of bitcode, --llvm 14", ["as", file, "--llvm=14", "-o", "old.bc"])
        bench.row(f"{name}: verify of LLVM 14 bitcode", ["verify", "old.bc"], ["opt", "-disable-output", "old.bc"])
        bench.row(f"{name}: info", ["info", file])
        bench.row(f"{name}: size", ["size", file])
        bench.row(f"{name}: strip", ["strip", file, "-o", "out"], ["opt", "-strip-debug", file, "-o", "out"])
        bench.row(f"{name}: link of text", ["link", "text.ll", "-o", "out"], ["llvm-link", "text.ll", "-o", "out"])
        subprocess.run(["sed", "-i", "-E", "0,/(store|ret) i(32|64) [0-9]+/s//&1/", "text.ll"], check=True)
        bench.run("as", "text.ll", "-o", "changed.bc")
        bench.row(f"{name}: diff, one constant", ["diff", file, "changed.bc"], ["llvm-diff", file, "changed.bc"])
        bench.row(f"{name}: library, call_graph", [file], program=examples / "call_graph")
        bench.row(f"{name}: library, custom_link", ["out", file], program=examples / "custom_link")
    bench.run("install-shims", "shims")
    bench.row("10 KB: the shim llvm-link", [small, "-o", "out"], ["llvm-link", small, "-o", "out"], "shims/llvm-link")
    subprocess.run([f"{BIN}/llvm-ar", "rcs", "all.a", *sorted((bench.corpus / "cxx").glob("*.bc"))], check=True)
    bench.row("cxx: link of an archive", ["link", "all.a", "-o", "out"], ["llvm-link", "all.a", "-o", "out"])
    bench.row("cxx: nm of an archive", ["nm", "all.a"], ["llvm-nm", "all.a"])


def offload(bench: Bench) -> None:
    """200 MB in 10 images."""
    archs = [f"gfx{number}" for number in (900, 906, 908, 942, 950, 1030, 1100, 1101, 1200, 1201)]
    for arch in archs:
        Path(f"{arch}.o").write_bytes(random.Random(arch).randbytes(20_000_000))
    triple = "amdgcn-amd-amdhsa"
    images = [f"--image=file={arch}.o,triple={triple},arch={arch},kind=hip" for arch in archs]
    targets = "-targets=host-x86_64-unknown-linux-gnu," + ",".join(f"hip-{triple}--{arch}" for arch in archs)
    bundle: list[Word] = ["-type=bc", targets, "-input=/dev/null", *(f"-input={arch}.o" for arch in archs)]
    unbundle: list[Word] = ["-type=bc", "-unbundle", targets, "-input=bundle", "-output=host"]
    rows: list[tuple[str, str, list[Word]]] = [
        ("pack", "llvm-offload-binary", [*images, "-o", "packed"]),
        ("extract", "llvm-offload-binary", ["packed", *(image.replace(".o,", ".out,") for image in images)]),
        ("bundle", "clang-offload-bundler", [*bundle, "-output=bundle"]),
        ("unbundle", "clang-offload-bundler", [*unbundle, *(f"-output={arch}.out" for arch in archs)]),
        ("list a bundle", "clang-offload-bundler", ["-type=bc", "-list", "-input=bundle"]),
    ]
    bench.run("install-shims", "shims")
    for title, tool, arguments in rows:
        bench.row(f"200 MB: {title}", arguments, [tool, *arguments], f"shims/{tool}")
    bench.row("200 MB: offload list", ["offload", "list", "packed"], ["llvm-objdump", "--offloading", "packed"])


def growth(bench: Bench) -> None:
    for count in (4_000, 40_000):
        for number in range(count):
            used = f'@llvm.used = appending global [1 x ptr] [ptr @g{number}], section "llvm.metadata"'
            Path(f"{number}.ll").write_text(f"@g{number} = global i8 0\n{used}\n")
        Path("inputs").write_text("\n".join(f"{number}.ll" for number in range(count)))
        bench.row(f"link {count} modules that append to llvm.used", ["link", "@inputs", "-o", "out"])
    for count in (16_000, 160_000):
        entries = ", ".join(f"ptr @g{number}" for number in range(count))
        used = f'@llvm.used = appending global [{count} x ptr] [{entries}], section "llvm.metadata"\n'
        Path("weak.ll").write_text("".join(f"@g{number} = weak global i8 0\n" for number in range(count)) + used)
        Path("strong.ll").write_text("".join(f"@g{number} = global i8 1\n" for number in range(count)))
        bench.run("as", "weak.ll")
        bench.run("as", "strong.ll")
        bench.row(f"link, replacing {count} used weak symbols", ["link", "weak.bc", "strong.bc", "-o", "out"])
        bench.row(f"lto, replacing {count} used weak symbols", ["lto", "-shared", "weak.bc", "strong.bc", "-o", "out"])
    # The copies share no symbol and no debug type.
    module = bench.corpus / "rust/derived/module.ll"
    for copy in range(14):
        names = rf's/(@"?|\$"?|[nN]ame: ")(_ZN|_RN|_RI|alloc_[0-9a-f]{{8}})/\1c{copy}\2/g'
        rename = rf'{names}; s/identifier: "/&c{copy}/; s/@main\b/@main{copy}/'
        with open("copy.ll", "wb") as out:
            subprocess.run(["sed", "-E", rename, module], stdout=out, check=True, env={**os.environ, "LC_ALL": "C"})
        bench.run("as", "copy.ll", "-o", f"copy{copy}.bc")
    for count in (1, 2, 14):
        files = [Path(f"copy{copy}.bc") for copy in range(count)]
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        bench.row(f"link {megabytes:.0f} MB", ["link", *files, "-o", "out"])


def extremes(bench: Bench) -> None:
    for count in (100_000, 1_000_000):
        chain = "".join(f"!{number} = !{{!{number + 1}}}\n" for number in range(count))
        blocks = "".join(f"b{number}: br label %b{number + 1}\n" for number in range(count))
        texts = {
            f"a chain of {count} nodes": f"!named = !{{!0}}\n{chain}!{count} = !{{}}\n",
            f"{count} blocks": f"define void @f() {{\n{blocks}b{count}: ret void }}\n",
            f"a string of {count // 10_000} MB": f'@s = global [{count * 100} x i8] c"{"x" * count * 100}"\n',
        }
        for title, text in texts.items():
            Path("extreme.ll").write_text(text)
            bench.row(f"as, {title}", ["as", "extreme.ll"])
            bench.row(f"link -S, {title}", ["link", "-S", "extreme.bc", "-o", "out"])


def main() -> None:
    parts: dict[str, Callable[[Bench], None]] = {part.__name__: part for part in (commands, offload, growth, extremes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bitweld", type=Path, help="beside the examples of `cargo build --release --bins --examples`")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    bench = Bench(options.bitweld.resolve(), options.corpus.resolve(), options.runs)
    for name in options.part or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            parts[name](bench)


if __name__ == "__main__":
    main()
