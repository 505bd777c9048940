"""Gated linear attention, as an lmbench model."""

from lmbench import neural

gla = neural.Family("gla", "Gated linear attention", mixer="lmbench_gla.mixer:GatedAttention")
