#!/usr/bin/env python3
"""Writes src/intrinsics/{table,attributes}.txt from the `llvm-tblgen` and headers of every release from 7 to 22.

The releases are those that install-llvm.sh puts in $LLVM_RELEASES, by default ~/.cache/llvm. src/intrinsics/table.rs
explains the format.
"""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

OLDEST, CURRENT, FIRST_OPAQUE, FIRST_WITHOUT_MMX = 7, 22, 15, 20
FOLDER = Path(__file__).resolve().parents[1] / "src/intrinsics"
Record = dict[str, Any]

OVERLOADED = {"Any": "A", "iAny": "I", "fAny": "F", "vAny": "V", "iPTRAny": "P", "pAny": "P"}
NAMED_TYPES = {
    "isVoid": "...",
    "OtherVT": "s",
    "MetadataVT": "m",
    "token": "t",
    "x86amx": "x",
    "aarch64svcount": "c",
    "externref": "p10",
    "funcref": "p20",
    "exnref": "",  # LLVM gives it no encoding, so its signatures leave it out.
}
# The patterns that derive a type from an overloaded one, most specific class first.
DERIVED = {
    "LLVMExtendedType": "+{}",
    "LLVMTruncatedType": "-{}",
    "LLVMVectorElementType": "e{}",
    "LLVMHalfElementsVectorType": "/{}/2",
    "LLVMOneThirdElementsVectorType": "/{}/3",
    "LLVMOneFifthElementsVectorType": "/{}/5",
    "LLVMOneSeventhElementsVectorType": "/{}/7",
    "LLVMSubdivide2VectorType": "h{}",
    "LLVMSubdivide4VectorType": "q{}",
    "LLVMVectorOfBitcastsToInt": "z{}",
    "LLVMVectorOfAnyPointersToElt": "G{}",
    "LLVMPointerTo": "p0={}",
    "LLVMPointerToElt": "p0e{}",
    "LLVMAnyPointerToElt": "Pe{}",
    "LLVMMatchType": "={}",
}


@dataclass
class Row:
    first: int
    last: int
    signature: str


def installation(release: int) -> Path:
    folder = Path(os.environ.get("LLVM_RELEASES", Path.home() / ".cache/llvm")) / str(release)
    if not (folder / "include/llvm/IR/Intrinsics.td").exists():
        sys.exit(f"LLVM {release} is not in {folder}; run scripts/install-llvm.sh")
    return folder


class Release:
    """The intrinsics of one release, as TableGen describes them."""

    def __init__(self, number: int) -> None:
        folder = installation(number)
        include = folder / "include"
        command = [folder / "bin/llvm-tblgen", "--dump-json", "-I", include, include / "llvm/IR/Intrinsics.td"]
        self.number = number
        self.records: dict[str, Any] = json.loads(subprocess.check_output(list(map(str, command))))
        types = (self.records[name] for name in self.records["!instanceof"]["LLVMType"])
        scalars = (record for record in types if "Sig" in record and not record["VT"]["def"].startswith("v"))
        self.by_encoding = {tuple(record["Sig"]): record for record in scalars}

    def signatures(self) -> dict[str, str]:
        records = (self.records[name] for name in self.records["!instanceof"]["Intrinsic"])
        return {self.name(record): self.signature(record) for record in records}

    @staticmethod
    def name(record: Record) -> str:
        return str(record["LLVMName"].removeprefix("llvm.") or record["!name"].removeprefix("int_").replace("_", "."))

    def signature(self, record: Record) -> str:
        results, parameters = ([self.records[ty["def"]] for ty in record[key]] for key in ("RetTypes", "ParamTypes"))
        # TableGen's numbers skip the overloaded types that also refer to another; ours count them all.
        overloads = [ty for ty in results + parameters if self.is_any(ty) or self.pattern(ty, None)[:1] in ("G", "P")]
        places = [place for place, ty in enumerate(overloads) if self.is_any(ty)]
        before, after = ([self.pattern(ty, places) for ty in side] for side in (results, parameters))
        return ",".join(word for word in before if word not in ("", "...")) + ":" + ",".join(filter(None, after))

    @staticmethod
    def is_any(ty: Record) -> bool:
        return ty["VT"]["def"] in OVERLOADED

    def pattern(self, ty: Record, places: list[int] | None) -> str:
        classes = ty["!superclasses"]
        if "LLVMMatchType" in classes:
            place = places[ty["Number"]] if places else 0
            if "LLVMOneNthElementsVectorType" in classes:
                return f"/{place}/{ty['Sig'][2]}"
            if {"LLVMVectorSameWidth", "LLVMScalarOrSameVectorWidth"} & set(classes):
                if "ElTy" in ty:
                    return f"w{place}{self.value_type(ty['ElTy']['def'])}"
                return f"w{place}{self.pattern(self.by_encoding[tuple(ty['Sig'][2:])], places)}"
            return DERIVED[classes[-1]].format(place)
        pointee = self.pattern(self.records[ty["ElTy"]["def"]], places) if "ElTy" in ty else ""
        if ty["VT"]["def"] == "iPTR":
            address_space = ty["AddrSpace"] if "AddrSpace" in ty else [*ty["Sig"], 0][1]
            return f"p{address_space}{pointee}"
        return self.value_type(ty["VT"]["def"]) + pointee

    def value_type(self, name: str) -> str:
        if name == "x86mmx":
            return "v1i64" if self.number >= FIRST_WITHOUT_MMX else "M"
        if name in OVERLOADED or name in NAMED_TYPES:
            return (OVERLOADED | NAMED_TYPES)[name]
        if not re.fullmatch(r"((nx)?v\d+)?(i|f|bf|ppcf)\d+", name):
            sys.exit(f"LLVM {self.number} has an unknown type {name}")
        return name.replace("nxv", "n").replace("bf", "b").replace("ppcf", "d")


def without_pointees(signature: str) -> str:
    return re.sub(r"(p\d+|P)[^,:]*", r"\1", signature)


def collect_rows(releases: range) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for release in releases:
        for name, signature in Release(release).signatures().items():
            known = rows.setdefault(name, [])
            if release >= FIRST_OPAQUE:
                signature = without_pointees(signature)
            if known and known[-1].last == release - 1:
                before = known[-1].signature
                if signature == (without_pointees(before) if release >= FIRST_OPAQUE else before):
                    known[-1].last = release
                    continue
            known.append(Row(release, release, signature))
    return rows


def attribute_set(source: str, keywords: dict[str, str]) -> str:
    """One set of IntrinsicImpl.inc, as `keyword` and `keyword=number` words."""
    words = []
    for line in re.findall(r"Attribute::get.*", source):
        kind = re.search(r"\(C, Attribute::(\w+)", line)
        if "MemoryEffects" in line:
            keyword = "memory"
        elif "CaptureInfo::none()" in line:
            keyword, line = "captures", "0"
        elif kind:
            keyword, line = keywords[kind[1]], line[kind.end() :]
        else:
            sys.exit(f"unknown attribute: {line}")
        words.append("=".join([keyword, *re.findall(r"-?\d+", line)]))
    return " ".join(words)


def collect_attributes() -> tuple[list[str], dict[str, str]]:
    """The attribute sets, and those of each intrinsic, from the code that TableGen made for the current release."""
    folder = installation(CURRENT) / "include/llvm/IR"
    keywords = dict(re.findall(r"ATTRIBUTE_ENUM\((\w+),\s*(\w+)\)", (folder / "Attributes.inc").read_text()))
    source = (folder / "IntrinsicImpl.inc").read_text()

    def between(start: str, end: str) -> str:
        return source.split(start, 1)[1].split(end, 1)[0]

    def sets_of(function: str) -> list[str]:
        cases = re.split(r"case \d+:", between(f"static AttributeSet {function}(", "\n}"))[1:]
        return [attribute_set(case, keywords) for case in cases]

    def pairs(table: str) -> list[tuple[int, int]]:
        return [(int(a), int(b)) for a, b in re.findall(r"\{(\d+), (\d+)\}", between(f"{table}[] = ", "};"))]

    of_values, of_functions = sets_of("getIntrinsicArgAttributeSet"), sets_of("getIntrinsicFnAttributeSet")
    placed, runs = pairs("ArgAttrIdTable"), pairs("ArgAttributesInfoTable")
    lists = {}
    for function, run, name in re.findall(r"(\d+) << 8 \| (\d+), // llvm\.(\S+)", source):
        start, count = runs[int(run)]
        by_position = {place + 1: number for place, number in placed[start : start + count]}
        if int(function) < len(of_functions):
            by_position[0] = len(of_values) + int(function)
        lists[name] = ",".join(
            str(by_position.get(position, "")) for position in range(max(by_position, default=-1) + 1)
        )
    return of_values + of_functions, lists


def main() -> None:
    sets, lists = collect_attributes()
    lines = [
        f"{name} {row.first} {row.last} {row.signature} {lists[name] if row.last == CURRENT else ''}".rstrip() + "\n"
        for name, rows in sorted(collect_rows(range(OLDEST, CURRENT + 1)).items())
        for row in rows
    ]
    (FOLDER / "table.txt").write_text("".join(lines))
    (FOLDER / "attributes.txt").write_text("".join(f"{words}\n" for words in sets))


if __name__ == "__main__":
    main()
