"""Classifiers and measures that are learnt from the training text, independently of the monitored model."""
