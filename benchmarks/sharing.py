"""Two commands at once, each training one Transformer on all the cores, against one alone."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.common import LMBENCH, command, show

MOST = 2.5


def main(folder):
    def train(seed):
        task = "-tcopying:steps=500,sets=10"
        return command(
            *LMBENCH, "run", "-mtransformer", task, "--seeds=1", f"--seed={seed}"
        ).seconds

    alone = train(0)
    with ThreadPoolExecutor(2) as pool:
        together = max(pool.map(train, range(2)))
    ratio = together / alone
    show("Sharing the cores", ["alone s", "two at once s", "ratio"], [[alone, together, ratio]])
    return [f"two commands at once take {ratio:.1f} times one"] if ratio > MOST else []
