"""Where monitors keep their state."""
