"""Admission, the queue, and the work that drains it."""
