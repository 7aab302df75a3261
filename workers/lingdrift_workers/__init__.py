"""The processes that scale out: the queue scorer, and the profile build on Ray."""
