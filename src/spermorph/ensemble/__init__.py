"""How members' outputs become one answer: votes, routing, feature classifiers and calibration, in NumPy."""
