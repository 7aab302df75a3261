"""Windows, labels, alarms and the queue, on SQLite or Redis."""
