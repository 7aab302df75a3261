"""Where the models meet a profile: building one, and scoring against it."""
