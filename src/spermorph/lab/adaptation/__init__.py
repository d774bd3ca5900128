"""Learning from a laboratory's reviews: its own model, and a dataset for training."""
