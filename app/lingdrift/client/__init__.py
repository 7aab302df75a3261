"""Talking to a running service. Nothing here imports torch, spaCy or numpy."""
