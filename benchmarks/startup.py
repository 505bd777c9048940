"""The everyday commands, against `python -c "import torch"`."""

import sys
from statistics import median

from benchmarks.common import LMBENCH, command, show


def main(folder):
    def typical(*words, repeats=5):
        return median(command(*words).seconds for _ in range(repeats))

    torch = typical(sys.executable, "-c", "import torch")
    commands = {
        "--help": 9,
        "list": 9,
        "run --model lstm --task agreement": 3,
        "run --model all --task agreement --task copying --task combinations --seeds 1": 1,
    }
    times = {words: typical(*LMBENCH, *words.split(), repeats=n) for words, n in commands.items()}
    rows = [[words, spent, spent / torch] for words, spent in times.items()]
    show(f"Commands; importing torch takes {torch:.2f} s", ["lmbench", "s", "ratio"], rows)
