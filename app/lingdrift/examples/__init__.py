"""What goes in and what comes out: types, file readers and wire formats."""
