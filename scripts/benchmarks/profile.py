"""Converting a 100 MB sample profile, beside llvm-profdata."""

import shlex

from .harness import Bench

PEER = "llvm-profdata merge --sample"
# A row's name, its input, our flags and the peer's.
ROWS = [
    ("profile: text to extbinary", "large.prof", "--format extbinary", "--extbinary"),
    ("profile: extbinary to text", "large.extbinary", "--format text", "--text"),
]


def run(bench: Bench) -> None:
    if not any(bench.wants(name) for name, *_ in ROWS):
        return
    if not (bench.work / "large.extbinary").exists():
        bench.once(f"{shlex.quote(str(bench.root / 'scripts/make-large-profile'))} large.prof")
        bench.once(f"{PEER} --extbinary large.prof -o large.new && mv large.new large.extbinary")
    for name, source, ours, theirs in ROWS:
        if not bench.wants(name):
            continue
        bench.compare(
            name,
            f"linkrepro profile convert {source} -o ours.prof {ours}",
            f"{PEER} {theirs} {source} -o peer.prof",
            limit=0.25,
            memory_limit=0.5,
            runs=min(bench.runs, 3),
        )
        # Speed counts only with the right result.
        bench.once(f"{PEER} --text ours.prof -o ours.txt && {PEER} --text peer.prof -o - | cmp - ours.txt")
        bench.once("rm ours.prof ours.txt peer.prof")
