#!/usr/bin/env python3
"""Writes modules for older LLVMs, as bitcode and as text, and has each release load both.

It has to verify both, and make the same of them: an old LLVM takes a constant that it does not know for `undef`.
A clear refusal by bitweld is no fault. The releases are those of scripts/install-llvm.sh.
"""

import argparse
import os
import random
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path

RELEASES = Path(os.environ.get("LLVM_RELEASES", Path.home() / ".cache/llvm"))
# Comments, the numbers of nodes and groups, and the nodes themselves may differ between the two ways in.
NOISE = re.compile(
    rb"^(?:[;!^]|source_filename|attributes|declare.*@llvm\.).*\n|\s+; (?:preds|No pred).*|(?<=[!#])\d+", re.MULTILINE
)


def run(command: list[str | Path], given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, input=given, capture_output=True, check=False, timeout=120)


def load(release: int, module: bytes) -> tuple[list[bytes], str]:
    """The lines that the release prints, and its complaint."""
    done = run([RELEASES / f"{release}/bin/opt", "-passes=verify" if release >= 13 else "-verify", "-S"], module)
    complaints = [
        line for line in done.stderr.decode("latin-1").splitlines() if not re.search("recognized|triple", line)
    ]
    lines = [line for line in NOISE.sub(b"", done.stdout).splitlines() if line]
    return lines, " ".join(complaints[:2])[:300] or ("it fails" if done.returncode else "")


def compare(bitweld: str, file: Path, release: int) -> str:
    written = [run([bitweld, command, file, f"--llvm={release}", "-o", "-"]) for command in ("as", "dis")]
    if written[0].returncode == 1 or b"invalid debug info" in written[0].stderr:
        return "refused"
    (first, first_complaint), (second, second_complaint) = (load(release, done.stdout) for done in written)
    difference = next(
        (f"{one!r:.200} / {other!r:.200}" for one, other in zip_longest(first, second) if one != other), ""
    )
    faults = {"bitcode": first_complaint, "text": second_complaint, "they differ": difference}
    for kind, fault in faults.items():
        if fault:
            print(f"{file} {release}: {kind}: {fault}", flush=True)
            return "faults"
    return "loaded"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bitweld")
    parser.add_argument("modules", nargs="+", type=Path)
    parser.add_argument("--releases", type=int, default=15, metavar="COUNT", help="how many to draw for each module")
    options = parser.parse_args()
    jobs = [
        (file, release)
        for file in options.modules
        for release in random.Random(file.name).sample(range(7, 22), options.releases)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        totals = Counter(pool.map(lambda job: compare(options.bitweld, *job), jobs))
    print(dict(sorted(totals.items())))
    sys.exit(totals["faults"] > 0)


if __name__ == "__main__":
    main()
