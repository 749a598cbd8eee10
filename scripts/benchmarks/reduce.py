"""How small and how fast `reduce` makes the large links. Each row is one run."""

import json
import os
import shutil
import tarfile
from pathlib import Path

from .harness import Bench

# Crashes when it is given both objects, and says nothing.
CRASHER = """#!/bin/sh
case $1 in @*) all=$(cat "${1#@}") ;; *) all=$* ;; esac
case $all in *objects/0/37.o*objects/2/211.o*) kill -SEGV $$ ;; esac
exec ld.lld "$@"
"""

SECRETS = """struct hush_type { int hush_field; } hush_variable;
const char *hush_pointer = "hush string";
int hush_missing(const void *, int);
int hush_function(void) { return hush_missing(hush_pointer, 0x68737568); }
"""


def reduce(bench: Bench, link: str, status: int, flags: str = "") -> tuple[float, Path]:
    """Captures a link and reduces it. Returns the seconds that took, and the replayed result."""
    big, small = bench.work / "to-reduce.tar", bench.work / "reduced.tar"
    bench.once(f"linkrepro capture -o {big.name} -- {link}; exit", status)
    seconds = bench.once(f"linkrepro reduce {big.name} -o {small.name} {flags}").seconds
    bench.once(f"linkrepro replay {small.name} {flags.replace('--scrub', '')}")
    big.unlink()
    return seconds, small


def read(archive: Path, name: str) -> bytes:
    with tarfile.open(archive) as tar:
        file = tar.extractfile(f"reduced/{name}")
        assert file is not None
        return file.read()


def inputs(archive: Path) -> set[str]:
    return {Path(entry["path"]).name for entry in json.loads(read(archive, "manifest.json"))["inputs"]}


def load() -> str:
    return f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"


def clash(bench: Bench) -> None:
    seconds, small = reduce(bench, "ld.lld @clash.rsp", 1)
    bench.row("reduce clash, seconds", seconds, 60, load())
    bench.row("reduce clash, KB", small.stat().st_size / 1e3, 64)
    bench.row("reduce clash, lost its error", b"symbol: LLVMContextCreate\n" not in read(small, "linker.log"), 0)


def sparse(bench: Bench) -> None:
    seconds, small = reduce(bench, "ld.lld @sparse.rsp", 0)
    bench.row("reduce sparse, seconds", seconds, 30, load())
    bench.row("reduce sparse, MB", small.stat().st_size / 1e6, 20)
    bench.once(f"rm -rf reduced && tar xf {small.name} && reduced/replay.sh")
    differs = (bench.work / "reduced/sparse.out").read_bytes() != (bench.work / "sparse.out").read_bytes()
    bench.row("reduce sparse, output differs", differs, 0)
    shutil.rmtree(bench.work / "reduced")


def many_coff(bench: Bench) -> None:
    shutil.copy(bench.work / "objects/123/12345.obj", bench.work / "again.obj")
    seconds, small = reduce(bench, "lld-link @many-coff.rsp again.obj", 1)
    bench.row("reduce many-coff, seconds", seconds, 60, load())
    bench.row("reduce many-coff, wrong inputs", len(inputs(small) ^ {"12345.obj", "again.obj"}), 0)


def crash(bench: Bench) -> None:
    linker = bench.work / "crasher/ld.lld"
    linker.parent.mkdir(exist_ok=True)
    linker.write_text(CRASHER)
    linker.chmod(0o755)
    objects = " ".join(f"objects/{n // 100}/{n}.o" for n in range(300))
    seconds, small = reduce(bench, f"crasher/ld.lld {objects} -o crash.out", 139, "--trust --linker crasher/ld.lld")
    bench.row("reduce crash, wrong inputs", len(inputs(small) ^ {"37.o", "211.o"}), 0, f"{seconds:.1f} s")


def scrub(bench: Bench) -> None:
    (bench.work / "hush").mkdir(exist_ok=True)
    (bench.work / "hush/hush.c").write_text(SECRETS)
    for name, flags, linker in (
        ("ELF", "--target=x86_64-linux-gnu", "ld.lld -o hush/app"),
        ("COFF", "--target=x86_64-windows-msvc -gcodeview", "lld-link /dll /noentry /debug /out:hush/app.dll"),
    ):
        bench.once(f"clang -g {flags} -c hush/hush.c -o hush/hush.o")
        seconds, small = reduce(bench, f"{linker} hush/hush.o", 1, "--scrub")
        bench.row(f"reduce scrub, secrets left in {name}", small.read_bytes().count(b"hush"), 0, f"{seconds:.1f} s")


def run(bench: Bench) -> None:
    for case in (clash, sparse, many_coff, crash, scrub):
        if bench.wants(f"reduce {case.__name__.replace('_', '-')}"):
            bench.workloads()
            case(bench)
