"""`train-finder`: the finder's networks, the examples that they learn from, and their training."""
