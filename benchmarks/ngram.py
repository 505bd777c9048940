"""Train a 5-gram and score a test file, against KenLM's `lmplz` and `query` on the PATH."""

from statistics import median, median_low

from benchmarks.common import LMBENCH, command, has_data, require_programs, show, wikitext
from benchmarks.corpus import corpus

MILLION = 10**6
TARGET_AT_30_MILLION, MOST_BYTES_AT_100_MILLION = 3, 8 * 10**9


def kenlm(train, test, memory):
    arpa = train.with_name("model.arpa")
    flags = ["-o", 5, "-S", memory, "-T", train.parent, "--discount_fallback"]
    counting = command("lmplz", *flags, stdin=train, stdout=arpa)
    return counting.seconds + command("query", "-v", "summary", arpa, stdin=test).seconds


def ours(train, test):
    task = f"-tperplexity:{test}"
    return command(*LMBENCH, "run", "-mngram:5", task, "--split=whitespace", "--train", train)


def compare(train, test, repeats):
    """KenLM gets the better of two memory settings."""
    own = median_low(ours(train, test) for _ in range(max(repeats, 3)))
    peer = min(
        median(kenlm(train, test, memory) for _ in range(repeats)) for memory in ("500M", "2G")
    )
    return [peer, own.seconds, peer / own.seconds, round(own.megabytes)]


def main(folder):
    require_programs("lmplz", "query")
    train, test = folder / "train.txt", corpus(folder / "test.txt", 250_000, seed=1)
    rows = []
    if has_data():
        real = wikitext(folder, "valid"), wikitext(folder, "test")
        rows.append(["WikiText-2, 214,000 words", *compare(*real, repeats=5)])
    rows.append(["1 million words", *compare(corpus(train, MILLION), test, repeats=5)])
    rows.append(["30 million words", *compare(corpus(train, 30 * MILLION), test, repeats=1)])
    *_, ratio, _ = rows[-1]
    largest = ours(corpus(train, 100 * MILLION), test)
    rows.append(["100 million words", None, largest.seconds, None, round(largest.megabytes)])
    show("5-gram, whole commands", ["text", "KenLM s", "lmbench s", "ratio", "lmbench MB"], rows)

    misses = []
    if ratio < TARGET_AT_30_MILLION:
        misses.append(f"30 million words: {ratio:.2f} times KenLM, not {TARGET_AT_30_MILLION}")
    if largest.megabytes * 2**20 > MOST_BYTES_AT_100_MILLION:
        misses.append(f"100 million words take {largest.megabytes:,.0f} MB")
    return misses
