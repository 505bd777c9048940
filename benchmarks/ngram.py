"""Train a 5-gram and score a test file, against KenLM's `lmplz` and `query` on the PATH."""

import shutil
from statistics import median, median_low

from benchmarks.common import LMBENCH, command, corpus, data, show


def main(folder):
    if not (shutil.which("lmplz") and shutil.which("query")):
        print("ngram: skipped, as lmplz and query are not on the PATH")
        return
    real, test = folder / "valid.txt", folder / "test.txt"
    for path in real, test:
        lines = (data() / "data/wikitext-2" / path.name).read_text().replace("<unk>", "UNK")
        path.write_text("".join(line for line in lines.splitlines(True) if line.strip()))

    def kenlm(train, memory):
        arpa = folder / "model.arpa"
        flags = ["-o", 5, "-S", memory, "-T", folder, "--discount_fallback"]
        counting = command("lmplz", *flags, stdin=train, stdout=arpa)
        return counting.seconds + command("query", "-v", "summary", arpa, stdin=test).seconds

    rows = []
    for name, train, repeats in [
        ("WikiText-2, 214,000 words", real, 5),
        ("1,000,000 words", corpus(folder / "1m.txt", 10**6), 5),
        ("10,000,000 words", corpus(folder / "10m.txt", 10**7), 1),
    ]:
        run = [*LMBENCH, "run", "-mngram:5", f"-tperplexity:{test}", "--split=whitespace"]
        ours = median_low(command(*run, "--train", train) for _ in range(max(repeats, 3)))
        peer = min(
            median(kenlm(train, memory) for _ in range(repeats)) for memory in ("500M", "2G")
        )
        rows.append([name, peer, ours.seconds, peer / ours.seconds, round(ours.megabytes)])
    show("5-gram, whole commands", ["text", "KenLM s", "lmbench s", "ratio", "lmbench MB"], rows)
