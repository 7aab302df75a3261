"""The estimator for sets: the chance that each label or span is true, and the F1 that those chances add up to."""
