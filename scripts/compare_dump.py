#!/usr/bin/env python3
"""compare_dump.py BITWELD FILE...: checks that `bitweld dump` shows the records and operands of `llvm-bcanalyzer -dump`."""

import os
import re
import subprocess
import sys

BCANALYZER = os.environ.get("LLVM_BIN", "/usr/lib/llvm-22/bin") + "/llvm-bcanalyzer"
# llvm-bcanalyzer does not show what is in BLOCKINFO, and lacks the names of some records.
BLOCK_INFO = re.compile(rb"<BLOCKINFO_BLOCK N.*?</BLOCKINFO_BLOCK>", re.DOTALL)
RECORD = re.compile(
    rb"^[ \d]*<(?!BLOCKINFO|MAGIC|DEFINE_ABBREV)\w+((?: (?:abbrevid|op\d+)=-?\d+)*)(?: \(.*\))?/>", re.MULTILINE
)


def records(*command: str) -> list[bytes]:
    return RECORD.findall(BLOCK_INFO.sub(b"", subprocess.check_output(command)))


for file in sys.argv[2:]:
    expected, actual = records(BCANALYZER, "-dump", file), records(sys.argv[1], "dump", file)
    if not expected or expected != actual:
        first = next((pair for pair in zip(expected, actual) if pair[0] != pair[1]), (len(expected), len(actual)))
        sys.exit(f"{file}: {first}")
