"""From the name of a model to a built one: its device, its training text and its training."""
