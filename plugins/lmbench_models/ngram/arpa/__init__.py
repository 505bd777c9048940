"""The ARPA text format: base-10 log-probabilities and back-off weights, order by order."""

from lmbench_models.ngram.arpa.reading import outline, read
from lmbench_models.ngram.arpa.writing import write

__all__ = ["outline", "read", "write"]
