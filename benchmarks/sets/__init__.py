"""Multi-label models and entity taggers: how they are made, and how well their F1 is estimated."""
