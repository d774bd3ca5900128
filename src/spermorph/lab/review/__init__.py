"""People's verdicts, the random check, what counts, and the figure that follows."""
