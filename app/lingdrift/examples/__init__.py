"""What goes in and what comes out: examples, results, windows and the task."""
