"""Datasets, their folds, and synthetic cells."""
