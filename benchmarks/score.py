"""Writing each word's scores, against `perplexity` on the same million words and model."""

from statistics import median_low

from benchmarks.common import LMBENCH, command, data, has_data, show
from benchmarks.corpus import corpus

MOST = 2


def main(folder):
    test, model = corpus(folder / "test.txt", 10**6, 1), folder / "model"
    command(
        *LMBENCH, "train", "-mngram:5", "--train", corpus(folder / "train.txt", 10**6), "-o", model
    )
    short = folder / "short.txt"
    words = test.read_text("utf-8").split()
    short.write_text(
        "\n".join(" ".join(words[n : n + 5]) for n in range(0, len(words), 5)), "utf-8"
    )

    def cost(*arguments):
        return median_low(command(*LMBENCH, *arguments, f"-msaved:{model}") for _ in range(3))

    rows, misses = [], []
    for name, file in ("sentences", test), ("200,000 lines", short):
        peer = cost("run", f"-tperplexity:{file}")
        rows.append([name, "perplexity", peer.seconds, 1.0, round(peer.megabytes), 1.0])
        for flags in ["--out", folder / "words.csv"], ["--format", "csv"], ["--format", "table"]:
            ours = cost("score", file, *flags)
            ratios = ours.seconds / peer.seconds, ours.megabytes / peer.megabytes
            what = f"score {flags[0]} {getattr(flags[1], 'name', flags[1])}"
            rows.append([name, what, ours.seconds, ratios[0], round(ours.megabytes), ratios[1]])
            if "csv" in what and max(ratios) > MOST:
                misses.append(f"{what} on {name} takes over {MOST} times what perplexity does")
    if has_data():
        blimp = "run", f"-tblimp:{data()}/data/blimp"
        peer, ours = cost(*blimp), cost(*blimp, "--items", folder / "items.csv")
        for what, each in ("run", peer), ("run --items items.csv", ours):
            time, memory = each.seconds / peer.seconds, each.megabytes / peer.megabytes
            rows.append(["BLiMP", what, each.seconds, time, round(each.megabytes), memory])
    show("A saved 5-gram", ["input", "command", "s", "ratio", "MB", "ratio"], rows)
    return misses
