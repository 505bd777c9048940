"""Attention within a prefix tree, where each token sees only its ancestors.

A long row repeats few prefixes, but a token sees only a dozen of its thousand tokens. So the row
is cut into blocks, and each block attends just to the tokens that some member of it sees.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

ATTENTION = "lmbench_blocks"
BLOCK = 32


def ancestry(depths: Tensor) -> Tensor:
    """[row, i, j]: whether j is i or its ancestor, which holds if all between lie deeper than j."""
    index = torch.arange(depths.shape[1], device=depths.device, dtype=torch.int32)
    between = torch.where(index[:, None] < index, depths[:, None].int(), len(index))  # [row, j, i]
    return ((between.cummin(2).values > depths[:, :, None]) & (index[:, None] <= index)).mT


def tree_mask(depths: Tensor) -> Tensor:
    """The mask [row, 1, i, j], which is right for any kernel. It may carry its blocks along."""
    sees = ancestry(depths).contiguous()
    mask: Any = sees[:, None]
    if depths.is_cpu and depths.shape[1] % BLOCK == 0:
        by_block = sees.view(-1, BLOCK, depths.shape[1])
        needed = by_block.any(1)
        if (width := int(needed.sum(1).max())) * 8 <= depths.shape[1]:
            keys = needed.byte().topk(width).indices  # [block, key]
            rows = torch.arange(len(keys))[:, None] * BLOCK // depths.shape[1]
            small = by_block.gather(2, keys[:, None].expand(-1, BLOCK, -1))
            mask.blocks = (
                (rows * depths.shape[1] + keys).flatten(),
                torch.where(small, 0.0, -torch.inf)[:, None],
            )
    return mask  # type: ignore[no-any-return]


def _attend(module: Any, q: Tensor, k: Tensor, v: Tensor, mask: Any, **settings: Any) -> Any:
    if not hasattr(mask, "blocks"):
        return sdpa_attention_forward(module, q, k, v, mask, **settings)
    keys, small = mask.blocks
    rows, heads, time, _ = q.shape
    q, k, v = (part.transpose(1, 2).flatten(0, 1) for part in (q, k, v))  # [token, head, size]
    blocks = q, k.index_select(0, keys), v.index_select(0, keys)
    q, k, v = (part.unflatten(0, (len(small), -1)).transpose(1, 2) for part in blocks)
    mixed = functional.scaled_dot_product_attention(
        q, k, v, small.to(q.dtype), scale=settings.get("scaling"), enable_gqa=True
    )
    return mixed.transpose(1, 2).reshape(rows, time, heads, -1), None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)
