"""The stored profile."""
