"""Prediction from a model folder, without PyTorch and without the network."""
