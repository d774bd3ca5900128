"""Recipes: which networks to train, and how their outputs combine."""
