"""Windows, history and alarms."""
