"""Capture, replay and inspect, on the links of scripts/workloads."""

import shlex
from pathlib import Path

from benchmarks.harness import Bench

CLEAN = "rm -rf packed.* unpacked"


def run(bench: Bench) -> None:
    bench.workloads()
    beside_the_link(bench)
    leaving_it_on(bench)
    packing(bench)
    reading(bench)
    scaling(bench)
    bench.once(CLEAN)


def beside_the_link(bench: Bench) -> None:
    for name, linker, option, limit in (
        ("big", "ld.lld", "--reproduce=", 0.95),
        ("sparse", "ld.lld", "--reproduce=", 0.85),
        ("many", "ld.lld", "--reproduce=", 0.85),
        ("many-coff", "lld-link", "/reproduce:", 0.85),
    ):
        link = f"{linker} @{name}.rsp"
        ours = f"linkrepro capture -o packed.tar -- {link}"
        bench.compare(f"capture {name}", ours, f"{link} {option}packed.tar", limit, prepare=CLEAN)


def leaving_it_on(bench: Bench) -> None:
    if not bench.wants(name := "capture --when failure, tiny"):
        return
    # With no shell, whose start would hide what we add. `timeout` only starts the link and waits for it.
    link = ["ld.lld", "@tiny.rsp"]
    wrapped = ["linkrepro", "capture", "--when", "failure", "-o", "packed.tar", "--", *link]
    costs = bench.medians([wrapped, link, ["timeout", "60", *link]], runs=bench.runs * 60)
    ours, bare, waited = (cost.seconds * 1000 for cost in costs)
    bench.row(name, ours / bare, 1.05, f"{ours:.1f} ms against {bare:.1f} ms; under timeout {waited / bare:.3f}")


def packing(bench: Bench) -> None:
    words = (bench.work / "big.rsp").read_text().splitlines()
    libraries = shlex.join(word for word in words if word.endswith(".a"))
    for extension, peer, limit in (
        ("tar", f"tar cf packed.tar {libraries}", 0.75),
        ("tar.zst", f"tar cf - {libraries} | zstd -T0 >packed.tar.zst", 1.0),
        ("tar.gz", f"tar cf - {libraries} | pigz >packed.tar.gz", 0.75),
    ):
        ours = f"linkrepro capture --no-run -o packed.{extension} -- ld.lld @big.rsp"
        bench.compare(f"capture --no-run big, .{extension}", ours, peer, limit, prepare=CLEAN)


def reading(bench: Bench) -> None:
    replay, inspect = "replay big", "inspect big"
    if not bench.wants(replay) and not bench.wants(inspect):
        return
    bench.once("linkrepro capture -o big.tar -- ld.lld @big.rsp")
    by_hand = "mkdir unpacked && tar xf big.tar -C unpacked && cd unpacked/big && ld.lld @response.txt"
    # TMPDIR puts both on one file system.
    bench.compare(replay, 'TMPDIR="$PWD" linkrepro replay big.tar', by_hand, 1.0, prepare=CLEAN)
    bench.compare(inspect, "linkrepro inspect big.tar", "cat big.tar >/dev/null", 0.1)
    (bench.work / "big.tar").unlink()


def scaling(bench: Bench) -> None:
    for name, flags in (("scaling x10, capture", ""), ("scaling x10, capture --no-run", "--no-run")):
        if bench.wants(name):
            write_tenfold(bench.work)
            capture = f"linkrepro capture {flags} -o packed.tar -- ld.lld"
            ours, peer = f"{capture} @many10.rsp", f"{capture} @many.rsp"
            bench.compare(name, ours, peer, 12, memory_limit=12, prepare=CLEAN, runs=min(bench.runs, 3))


def write_tenfold(work: Path) -> None:
    """Writes the link `many` with 200,000 objects, once."""
    if (work / "many10.rsp").exists():
        return
    seed = (work / "seed.o").read_bytes()
    names = [f"objects10/{n // 100}/{n}.o" for n in range(200_000)]
    for n, name in enumerate(names):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(seed.replace(b"f0000000", b"f%07d" % n))
    (work / "many10.rsp").write_text("\n".join(["-e f0000000 -o many10.out", *names, ""]))
