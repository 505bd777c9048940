"""`lstm` on running text until it stops gaining, against the release 0.1.0 from this repository."""

import os
import sys
import tarfile
from pathlib import Path
from statistics import fmean

from benchmarks.common import LMBENCH, command, has_data, require_programs, show, wikitext
from benchmarks.corpus import corpus
from lmbench import Results

RELEASE = "99da31c"
SEEDS = 3
TARGET, TOLERANCE = 1.5, 0.01


def released(folder):
    """The command that runs that release."""
    archive, source = folder / "release.tar", folder / "release"
    command("git", "-C", Path(__file__).parents[1], "archive", "--output", archive, RELEASE)
    with tarfile.open(archive) as tar:
        tar.extractall(source, filter="data")
    roots = os.pathsep.join(str(source / root) for root in ("", "plugins", "tasks"))
    return ["env", f"PYTHONPATH={roots}", sys.executable, "-P", "-m", "lmbench"]


def measure(program, train, test, seed):
    out = train.with_name("out.json")
    out.unlink(missing_ok=True)
    flags = ["--train", train, "--split=whitespace", "--seeds=1", "--seed", seed, "--out", out]
    flags.append("--device=cpu")
    cost = command(*program, "run", "-mlstm", f"-tperplexity:{test}", "-fjson", *flags)
    [run] = Results.load(out).runs
    found = run.seconds["build"], run.steps, run.metrics["perplexity_known"], cost.megabytes
    print(*found, file=sys.stderr)
    return found


def main(folder):
    require_programs("git")
    if has_data():
        train, test = wikitext(folder, "valid"), wikitext(folder, "test")
    else:
        train, test = corpus(folder / "train.txt", 200_000), corpus(folder / "test.txt", 200_000, 1)
    programs = {"0.1.0": released(folder), "this one": LMBENCH}
    runs = {name: [] for name in programs}
    for seed in range(SEEDS):
        for name, program in programs.items():
            runs[name].append(measure(program, train, test, seed))
    old, new = ([fmean(column) for column in zip(*each, strict=True)] for each in runs.values())
    ratios = [before / after for before, after in zip(old, new, strict=True)]
    rows = [["0.1.0", *old], ["this one", *new], ["ratio", *ratios]]
    header = ["version", "s of training", "steps", "perplexity", "MB"]
    show(f"lstm on {train.name}, means of {SEEDS} seeds", header, rows)

    speed, _, quality, _ = ratios
    misses = []
    if speed < TARGET:
        misses.append(f"lstm on text: {speed:.2f} times the release, not {TARGET}")
    if 1 / quality > 1 + TOLERANCE:
        misses.append(f"lstm on text: its perplexity is {1 / quality:.3f} times the release's")
    return misses
