#!/usr/bin/env python3
"""Compares --disasm with objdump, on the busiest functions that `ls -l` runs in the C library."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile

BUILD = os.path.abspath(os.environ["BUILD"])
FUNCTIONS = int(sys.argv[1]) if len(sys.argv) > 1 else 12
PREFIXES = re.compile(r"^((rep\w*|lock|notrack|bnd|data16|[c-gs]s|rex\S*) +)+")


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


def words(text):
    """An instruction's mnemonic, registers and numbers, without either program's own spelling."""
    text = PREFIXES.sub("", re.sub(r"[<#].*", "", text.lower()))
    mnemonic, _, operands = text.replace("xchg   ax,ax", "nop").partition(" ")
    if mnemonic == "nop" or re.fullmatch("(movs|stos|cmps|scas)[bwdq]?", mnemonic):
        return [mnemonic[:4]]
    if re.fullmatch("j.*|call", mnemonic) and re.fullmatch(" *[0-9a-f]+ *", operands):
        operands = "0x" + operands.strip()
    operands = re.sub(r"\w+ ptr|\*1\b|\+0x0\b|\bds:", "", operands)
    found = []
    for word in re.findall(r"-?\w+", operands):
        # One program writes -1 where the other writes 0xff or 0xffffffff.
        value = int(word, 0) if re.match(r"-?\d", word) else None
        for bits in (64, 32, 16, 8):
            if value is not None and 1 << bits - 1 <= value < 1 << bits:
                value -= 1 << bits
        found.append(word if value is None else value)
    return [mnemonic.replace("movabs", "mov")] + sorted(found, key=str)


def objdump(path, start, end):
    listing = run("objdump", "-d", "-w", "-M", "intel", f"--start-address={start}",
                  f"--stop-address={end}", path)
    return {int(address, 16): (code.replace(" ", ""), words(text)) for address, code, text
            in re.findall(r"^ *(\w+):\t(.*?)\t(.*)$", listing, re.MULTILINE)}


def main():
    if platform.machine() != "x86_64" or not shutil.which("objdump") \
            or not os.path.exists(f"{BUILD}/libexec/recana-exact"):
        print("skipped: needs x86-64, objdump and --exact")
        return 77
    with tempfile.TemporaryDirectory() as folder:
        experiment = f"{folder}/exp.db"
        run(f"{BUILD}/rec", "--exact", "-o", experiment, "ls", "-l", "/usr/bin")

        def report(*options):
            return json.loads(run(f"{BUILD}/ana", experiment, "--format", "json", "--no-inline",
                                  "--split-outlined", *options))

        libc = next(row["path"] for row in report("--segments") if row["name"] == "libc.so.6 text")
        compared = differing = 0
        names = [row["name"] for row in report("--object", "libc.so.6")[1:FUNCTIONS + 1]]
        for name in names:
            rows = report("--disasm", f"{name}@libc.so.6")
            last = rows[-1]
            theirs = objdump(libc, rows[0]["address"], int(last["address"], 16) + len(last["bytes"]) // 2)
            for row in rows:
                compared += 1
                other = theirs.get(int(row["address"], 16))
                if other != (row["bytes"], words(row["instruction"])):
                    differing += 1
                    print(f"{name} {row['address']}: {row['instruction']}, but objdump has {other}")
    print(f"{compared - differing} of {compared} instructions in {len(names)} functions agree")
    return 1 if differing or compared < 100 else 0


sys.exit(main())
