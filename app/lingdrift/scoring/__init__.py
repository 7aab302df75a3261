"""Where the models meet a profile: scoring, batching and the registry of served profiles."""
