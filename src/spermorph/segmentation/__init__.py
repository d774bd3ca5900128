"""The finder, which outlines and measures every cell of a photograph. It knows nothing of what is normal."""
