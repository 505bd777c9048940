"""Each mixer's chunked recurrence against its plain loop and the torch code in transformers.

A pass is forward and backward, in float32 on one thread. All forms get the same queries, keys,
values and gates, so the projections around the recurrence, which they share, are left out.
"""

import time
from functools import partial

import torch
from torch.profiler import profile
from transformers.models.mamba2.modeling_mamba2 import mamba2_chunk_scan
from transformers.models.qwen3_next.modeling_qwen3_next import torch_chunk_gated_delta_rule

from benchmarks.common import show
from lmbench_models.mixers import delta, linear, mamba

LENGTHS = [64, 512, 4096]
ROWS, HEADS, SIZE = 2, 4, 64
"""The heads are those of the default width on text."""
THEIR_CHUNKS = [16, 32, 64, 128, 256]
OVER_LOOP, MOST_GROWTH = 10, 1.5
"""Targets: times faster than the loop, and growth of the cost of a word from 512 to 4,096."""
SECONDS = 0.3
"""Each form repeats for at least so long, and its fastest pass counts."""


def forms(name, length):
    """The inputs, the chunked form, the loop, and transformers' code by chunk size."""
    torch.manual_seed(0)
    q, k, v = (delta.unit(torch.randn(ROWS, length, HEADS, SIZE)) for _ in range(3))
    beta, step = torch.rand(2, ROWS, length, HEADS, 1)
    if name == "linear-attention":
        return (q, k, v), linear.chunked, linear.looped, None
    if name == "deltanet":

        def their_delta(chunk, q, k, v, beta, log_decay):
            gates = log_decay[..., 0], beta[..., 0]
            return torch_chunk_gated_delta_rule(q, k, v, *gates, chunk_size=chunk)[0]

        def scaled(form):
            return lambda q, *others: form(q * SIZE**-0.5, *others)

        inputs = q, k, v, beta, -0.1 * step
        return inputs, scaled(delta.chunked), scaled(delta.looped), their_delta

    def their_mamba(chunk, q, k, v, step):
        return mamba2_chunk_scan(v, step[..., 0], torch.full([HEADS], -0.1), k, q, chunk)

    def stepped(form):
        return lambda q, k, v, step: form(q, k, step * v, -0.1 * step)

    inputs = q[:, :, :1], k[:, :, :1], v, step
    return inputs, stepped(mamba.chunked), stepped(mamba.looped), their_mamba


def one_pass(form, inputs):
    leaves = [part.detach().requires_grad_() for part in inputs]
    output = form(*leaves)
    torch.autograd.grad(output, leaves, torch.ones_like(output))
    return output.detach()


def milliseconds(form, inputs, expected):
    times = []
    while len(times) < 2 or sum(times) < SECONDS:
        start = time.process_time()
        output = one_pass(form, inputs)
        times.append(time.process_time() - start)
    torch.testing.assert_close(output, expected, rtol=1e-3, atol=1e-3)
    return 1000 * min(times)


def megabytes(form, inputs):
    """The most memory that the tensors of a pass hold at once."""
    with profile(profile_memory=True) as record:
        one_pass(form, inputs)
    events = record.profiler.kineto_results.events()
    changes = sorted((e.start_ns(), e.nbytes()) for e in events if e.name() == "[memory]")
    return torch.tensor([size for _, size in changes]).cumsum(0).max().item() / 2**20


def measure(name, length):
    inputs, chunked, looped, theirs = forms(name, length)
    expected = one_pass(chunked, inputs)
    ours, loop = (milliseconds(form, inputs, expected) for form in (chunked, looped))
    found = {"ms": ours, "MB": megabytes(chunked, inputs), "times the loop": loop / ours}
    if theirs:
        times = {n: milliseconds(partial(theirs, n), inputs, expected) for n in THEIR_CHUNKS}
        best = min(times, key=times.get)
        found["times transformers"] = times[best] / ours
        found["its chunk"], found["its MB"] = best, megabytes(partial(theirs, best), inputs)
    return found


def main(folder):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    rows, misses = [], []
    for name in "linear-attention", "mamba2", "deltanet":
        by_length = {length: measure(name, length) for length in LENGTHS}
        for length, found in by_length.items():
            rows.append({"mixer": name, "length": length} | found)
            if found["times the loop"] < OVER_LOOP:
                misses.append(f"{name} at {length} is under {OVER_LOOP} times its loop")
            if found.get("times transformers", 1) < 1:
                misses.append(f"{name} at {length} is slower than transformers")
        shorter, longer = LENGTHS[-2:]
        for cost in "ms", "MB":
            growth = by_length[longer][cost] / by_length[shorter][cost] * shorter / longer
            if growth > MOST_GROWTH:
                misses.append(f"{name} takes {growth:.1f} times the {cost} a word at {longer}")
    torch.set_num_threads(threads)
    header = list(rows[-1])
    cells = [[row.get(column) for column in header] for row in rows]
    show(f"Forward and backward, {ROWS} rows and {HEADS} heads of {SIZE}", header, cells)
    return misses
