"""Attention within a prefix tree, where each token sees only its ancestors.

A long row repeats few prefixes, but a token sees only a dozen of its thousand tokens. So the row
is cut into blocks, and each block attends just to the tokens that some member of it sees.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

ATTENTION = "lmbench_blocks"
BLOCK = 32
MOST_SEEN = 1 / 8
"""The share of a row that a block may attend to."""


def ancestry(depths: Tensor) -> Tensor:
    """[row, i, j]: whether token j is token i or one of its ancestors.

    A token's subtree ends at the next token that is no deeper. With the depths 0 1 2 1 2, the
    subtrees end at 5 3 3 5 5, so token 4 sees the tokens 0, 3 and 4.
    """
    length = depths.shape[1]
    index = torch.arange(length, device=depths.device, dtype=torch.int32)
    each_depth = torch.arange(int(depths.max()) + 1, device=depths.device)
    is_no_deeper = depths[:, None] <= each_depth[:, None]  # [row, depth, token]
    candidates = functional.pad(torch.where(is_no_deeper, index, length), (-1, 1), value=length)
    next_no_deeper = candidates.flip(2).cummin(2).values.flip(2)
    subtree_ends = next_no_deeper.gather(1, depths[:, None])  # [row, 1, j]
    return (index <= index[:, None]) & (index[:, None] < subtree_ends)


class Blocks(NamedTuple):
    """The same mask, block by block."""

    keys: Tensor
    """For each block in turn, the tokens that it attends to, as indices into row * time."""
    bias: Tensor
    """[block, 1, query, key]: 0 where the query sees the key, and else minus infinity."""


def tree_mask(depths: Tensor) -> Tensor:
    """The mask [row, 1, i, j], which is right for any kernel.

    Its `Blocks` ride on it as an attribute, as only the mask reaches the attention layers.
    """
    sees = ancestry(depths)
    mask = sees[:, None]
    if depths.is_cpu and depths.shape[1] % BLOCK == 0:
        vars(mask)["blocks"] = _blocks(sees)
    return mask


def _blocks(sees: Tensor) -> Blocks | None:
    """None if a block sees so much of its row that nothing would be gained."""
    length = sees.shape[1]
    by_block = sees.view(-1, BLOCK, length)
    is_needed = by_block.view(torch.uint8).amax(1)  # [block, token]
    most_keys = int(is_needed.sum(1).max())
    if most_keys > MOST_SEEN * length:
        return None
    keys = is_needed.topk(most_keys).indices  # [block, key]
    sees_key = by_block.gather(2, keys[:, None].expand(-1, BLOCK, -1))
    row_ids = torch.arange(len(keys)) * BLOCK // length
    flat_keys = (row_ids[:, None] * length + keys).flatten()
    return Blocks(flat_keys, torch.where(sees_key, 0.0, -torch.inf)[:, None])


def _attend(module: Any, q: Tensor, k: Tensor, v: Tensor, mask: Any, **settings: Any) -> Any:
    blocks: Blocks | None = getattr(mask, "blocks", None)
    if blocks is None:
        return sdpa_attention_forward(module, q, k, v, mask, **settings)
    rows, heads, time, _ = q.shape
    q, k, v = (part.transpose(1, 2).flatten(0, 1) for part in (q, k, v))  # [token, head, size]
    k = k.index_select(0, blocks.keys)
    v = v.index_select(0, blocks.keys)
    # [block, head, token, size]
    q, k, v = (part.unflatten(0, (len(blocks.bias), -1)).transpose(1, 2) for part in (q, k, v))
    mixed = functional.scaled_dot_product_attention(
        q, k, v, blocks.bias.to(q.dtype), scale=settings.get("scaling"), enable_gqa=True
    )
    return mixed.transpose(1, 2).reshape(rows, time, heads, -1), None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
