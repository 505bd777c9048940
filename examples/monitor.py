"""Train a small GPT on a text, and draw its BLiMP and agreement curves in curve.html.

python examples/monitor.py TEXT [BLIMP_FOLDER]
"""

import sys
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from torch import nn

from lmbench import Monitor, report, subword

TOKENS, WIDTH, BLOCK, BATCH, STEPS, EVERY = 2000, 128, 64, 16, 1000, 200


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(TOKENS, WIDTH), nn.Embedding(BLOCK, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(WIDTH), False)
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, ids):
        mask = nn.Transformer.generate_square_subsequent_mask(ids.shape[1])
        states = self.tokens(ids) + self.positions.weight[: ids.shape[1]]
        return self.head(self.layers(states, mask, is_causal=True))


lines = [line.strip() for line in Path(sys.argv[1]).read_text("utf-8").splitlines() if line.strip()]
tokenizer = ByteLevelBPETokenizer()
tokenizer.train_from_iterator(lines, TOKENS, special_tokens=["<|endoftext|>"], show_progress=False)
stream = torch.tensor([token for line in tokenizer.encode_batch(lines) for token in [0, *line.ids]])

torch.manual_seed(0)
network = GPT()
optimiser = torch.optim.AdamW(network.parameters(), 2e-3)
model = subword.wrap(network, tokenizer, name="small-gpt")
folder = f"{sys.argv[2]}," if len(sys.argv) > 2 else ""
tasks = {"blimp": f"blimp:{folder}limit=50", "agreement": 'agreement:"1,2,4,8",sets=50'}
monitor = Monitor(tasks, out="curve.json")

print(0, monitor(model, step=0))
for step in range(1, STEPS + 1):
    batch = stream[torch.randint(len(stream) - BLOCK, (BATCH, 1)) + torch.arange(BLOCK + 1)]
    loss = nn.functional.cross_entropy(network(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % EVERY == 0:
        print(step, f"loss {loss.item():.2f}", monitor(model, step=step))
report("curve.json", "curve.html", x="step")
