"""Models that were trained on English, on other languages: how they are made, and how well they are watched."""
