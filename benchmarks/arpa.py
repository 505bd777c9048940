"""Writing and reading a 5-gram's ARPA file, against KenLM's `lmplz` and `query` on the PATH."""

from statistics import median

from benchmarks.common import LMBENCH, command, require_programs, show
from benchmarks.corpus import corpus

WORDS, REPEATS = 900_000, 9


def main(folder):
    require_programs("lmplz", "query")
    train = corpus(folder / "train.txt", WORDS)
    test = corpus(folder / "test.txt", WORDS // 4, 1)
    long_test = corpus(folder / "long.txt", WORDS, 2)
    arpa, out = folder / "model.arpa", folder / "out.txt"
    split, model = "--split=whitespace", f"-marpa:{arpa}"
    lmplz = "lmplz", "-o", 5, "-S", "500M", "-T", folder, "--discount_fallback"
    training = "train", "-mngram:5", "--train", train, "--overwrite", "-o", folder / "ours.arpa"
    work = {
        "Train and write ARPA": (1.0, lmplz, train, arpa, training),
        "Load it and score a test set": (
            *(0.7, ("query", "-v", "summary", arpa), test, out),
            ("run", model, f"-tperplexity:{test}"),
        ),
        "Load it and write each word's score": (
            *(0.6, ("query", arpa), long_test, out),
            ("score", model, long_test, "--format=csv"),
        ),
    }
    rows = []
    for name, (target, theirs, source, sink, ours) in work.items():
        peer, own = [], []
        for _ in range(REPEATS):
            peer.append(command(*theirs, stdin=source, stdout=sink).seconds)
            own.append(command(*LMBENCH, *ours, split, stdout=out).seconds)
        rows.append([name, median(peer), median(own), median(peer) / median(own), target])
    title = f"A 5-gram on {WORDS:,} words, {arpa.stat().st_size / 1e6:.0f} MB"
    show(title, ["work", "KenLM s", "lmbench s", "ratio", "target"], rows)
    return [f"{name}: {ratio:.2f}, not {goal}" for name, _, _, ratio, goal in rows if ratio < goal]
