#!/usr/bin/env python3
"""Changes one token of valid modules, and checks that `bitweld as` and llvm-as 22 agree on whether each is valid."""

import argparse
import os
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LLVM_AS = os.environ.get("LLVM_BIN", "/usr/lib/llvm-22/bin") + "/llvm-as"
# A token is only ever replaced by another of its class, so that many results get past the parser. Summaries
# stay as they are, since llvm-as takes any nonsense there.
TOKEN = re.compile(
    r"""(?:;.*|\^.*|"[^"]*"|\w+:)
    |(?P<type>\b(?:i\d+|ptr|void|half|bfloat|float|double|fp128|x86_fp80|label|token|metadata)\b)
    |(?P<local>%[\w.]+)|(?P<symbol>@[\w.]+)|(?P<node>!\d+|\bnull\b)|(?P<group>\#\d+)|![\w.]+
    |(?P<debug>\b(?:DW_|DIFlag|DISPFlag)\w+)|(?P<number>-?\b\d+\b(?![.x]))|(?P<keyword>\b[a-z][a-z_0-9]*\b)""",
    re.VERBOSE,
)
# What LLVM 22 says of the inexact float literals of LLVM 23, and of the constant operators of earlier releases.
OTHER_VERSIONS = re.compile("floating point constant invalid|invalid base element for constant|no longer supported")
# Disagreements that are counted apart, by a part of either message.
KNOWN = {
    "Failed to find DILocalScope": "LLVM reads a node of the wrong kind, and we drop that debug info",
    "has a null byte": "LLVM writes an attribute that it cannot read back",
    "DILocation not allowed within": "LLVM's verdict depends on the order of its visits",
}


def verdict(command: list[str], text: str) -> tuple[str, str]:
    done = subprocess.run(command, input=text, capture_output=True, encoding="latin-1", check=False, timeout=60)
    if done.returncode not in (0, 1) and "LLVM ERROR" not in done.stderr:
        return "crashes", done.stderr
    if done.returncode:
        return "refuses", done.stderr
    return "drops debug info" if "ignoring invalid debug info" in done.stderr else "accepts", done.stderr


def without_comments(text: str) -> str:
    return re.sub(";.*", "", text)


def mutate(text: str, generator: random.Random) -> tuple[str, str]:
    """The changed text, and its changed line."""
    classes = defaultdict(list)
    for match in TOKEN.finditer(text):
        if match.lastgroup:
            classes[match.lastgroup].append(match)
    token = generator.choice([match for matches in classes.values() for match in matches])
    others = sorted({match[0] for match in classes[str(token.lastgroup)]} - {token[0]})
    new = generator.choice(others or [""])
    before, after = text[: token.start()], text[token.end() :]
    line = before.rpartition("\n")[2] + f"«{token[0]} → {new}»" + after.partition("\n")[0]
    return before + new + after, line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bitweld")
    parser.add_argument("modules", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    ours, theirs = [options.bitweld, "as", "--threads=1", "-o", os.devnull], [LLVM_AS, "-o", os.devnull]
    texts = [(path, path.read_text("latin-1")) for path in options.modules]
    valid = [
        (path, text) for path, text in texts if "@" in without_comments(text) and verdict(theirs, text)[0] == "accepts"
    ]

    def compare(number: int) -> str:
        generator = random.Random(f"{options.seed} {number}")
        path, original = generator.choice(valid)
        text, line = mutate(original, generator)
        (found, our_message), (expected, their_message) = verdict(ours, text), verdict(theirs, text)
        if found == expected != "crashes" or expected == "crashes" != found:
            return f"LLVM {expected}"
        if found == "accepts" and OTHER_VERSIONS.search(their_message):
            return "syntax of other versions"
        for part, reason in KNOWN.items():
            if part in their_message + our_message and found != "crashes":
                return reason
        messages = "".join(
            f"\n  {message.strip().partition(chr(10))[0][:200]}" for message in (their_message, our_message)
        )
        print(f"{path}: LLVM {expected}, bitweld {found}\n  {line.strip()[:300]}{messages}", flush=True)
        return "disagreements"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        totals = Counter(pool.map(compare, range(options.count)))
    print(f"{options.count} changes to {len(valid)} modules: {dict(sorted(totals.items()))}")
    sys.exit(totals["disagreements"] > 0)


if __name__ == "__main__":
    main()
