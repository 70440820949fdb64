#!/usr/bin/env python3
"""Runs cut and bit-flipped copies of files through every command that reads them.

Each run has 4 GiB and 10 seconds, and has to end in success, or in a failure with a message.
"""

import argparse
import os
import random
import resource
import select
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# IN is the damaged copy, and ORIGINAL the file that it was made from.
COMMANDS = [
    "dis IN -o -",
    "as IN -o OUT",
    "verify IN",
    "link ORIGINAL --override IN -o OUT",
    "lto -shared --whole-archive IN -o OUT --llvm 14",
    "info IN",
    "nm -C IN",
    "dump IN",
    "size IN",
    "diff ORIGINAL IN",
    "extract --rfunc . IN -o OUT",
    "strip IN -o OUT",
    "split IN -o FOLDER",
    "cat IN -o OUT",
]
OFFLOAD_COMMANDS = [
    "offload list IN",
    "offload extract IN -o FOLDER",
    "offload prune IN --keep gfx90a -o OUT",
    "offload link IN -o FOLDER",
    "dis --offload-arch gfx90a IN -o -",
]
EXPECTED = ("success", "message")


def damage(original: bytes, generator: random.Random) -> bytes:
    if generator.random() < 0.2:
        return original[: generator.randrange(len(original))]
    copy = bytearray(original)
    for _ in range(generator.choice([1, 1, 1, 2, 8])):
        copy[generator.randrange(len(copy))] ^= 1 << generator.randrange(8)
    return bytes(copy)


def outcome(command: list[str], messages: Path) -> str:
    # `subprocess` would take longer than the command does.
    streams = [
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_OPEN, 2, str(messages), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600),
    ]
    child = os.posix_spawn(command[0], command, {}, file_actions=streams)
    with open(os.pidfd_open(child), "rb", buffering=0) as handle:
        if not select.select([handle], [], [], 10)[0]:
            os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    # As for diff(1), 1 means that the files differ, and 2 that there was trouble.
    success, failure = ((0, 1), 2) if command[1] == "diff" else ((0,), 1)
    if status in success:
        return "success"
    if status == failure and messages.stat().st_size:
        return "message"
    return "hang" if status == -signal.SIGKILL else f"status {status}: {messages.read_text('latin-1').strip()[:300]}"


def run_all(bitweld: str, commands: list[str], original: Path, copy: bytes) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        names = {"IN": f"{folder}/in", "OUT": f"{folder}/out", "FOLDER": f"{folder}/images", "ORIGINAL": str(original)}
        Path(names["IN"]).write_bytes(copy)
        lines = ([bitweld, *(names.get(word, word) for word in command.split()), "--threads=1"] for command in commands)
        return [outcome(line, Path(folder, "messages")) for line in lines]


def survive(bitweld: str, file: Path, numbers: range, keep: Path) -> Counter[str]:
    original = file.read_bytes()
    listing = subprocess.run([bitweld, "offload", "list", file], capture_output=True, check=False)
    commands = COMMANDS + OFFLOAD_COMMANDS * (b"gfx" in listing.stdout)
    commands = [
        command for command, found in zip(commands, run_all(bitweld, commands, file, original)) if found == "success"
    ]

    def try_copy(number: int) -> list[str]:
        copy = damage(original, random.Random(f"{file.name} {number}"))
        outcomes = run_all(bitweld, commands, file, copy)
        for command, found in zip(commands, outcomes):
            if found not in EXPECTED:
                keep.mkdir(exist_ok=True)
                (keep / f"{number}-{file.name}").write_bytes(copy)
                print(f"{keep}/{number}-{file.name}: {command}: {found}", flush=True)
        return [found if found in EXPECTED else "fault" for found in outcomes]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return Counter(found for outcomes in pool.map(try_copy, numbers) for found in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bitweld")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=10_000, help="copies of each file")
    parser.add_argument("--keep", type=Path, default=Path("target/faults"), help="where copies that show a fault go")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    faults = 0
    for file in options.files:
        totals = survive(options.bitweld, file, range(options.count), options.keep)
        print(f"{file}: {options.count} copies, runs: {dict(sorted(totals.items()))}", flush=True)
        faults += totals["fault"]
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
