"""Which probes let the gate see that a DeltaNet has lost its delta rule."""

import lmbench
from benchmarks.common import show
from lmbench.neural import Family
from lmbench_models import mixers
from lmbench_models.mixers import delta, mamba

SETTINGS = [("", "overwrite"), (":negative=true", "parity")]
"""The model's options, and the probe."""


class WithoutDeltaRule(delta.DeltaNet):
    """It writes b v at each key, and does not first take away what the key finds."""

    def forward(self, x):
        def only_adding(q, k, v, beta, log_decay):
            return mamba.chunked(q, k, beta * v, log_decay)

        return super().forward(x, only_adding)


FAULTY = Family(**vars(mixers.deltanet) | {"name": "adding", "mixer": WithoutDeltaRule})


def main(folder):
    rows = []
    for options, task in SETTINGS:
        base = lmbench.run({"m": f"deltanet{options}"}, task)
        new = lmbench.run({"m": f"adding{options}"}, task, seed=3, plugins=[FAULTY])
        [finding] = lmbench.compare(base, new).findings
        drops = [
            f"{drop.slice or 'all'}: {drop.base:.2f} to {drop.new:.2f}" for drop in finding.drops
        ]
        rows.append([f"deltanet{options}", task, "; ".join(drops) or "passes"])
    show("The delta rule removed, three seeds against three", ["model", "probe", "drops"], rows)
    if all(verdict == "passes" for *_, verdict in rows):
        return ["no probe catches a DeltaNet without its delta rule"]
    return []
