"""The functions behind `run`, `score`, `train`, `list`, `items` and `mistakes`."""
