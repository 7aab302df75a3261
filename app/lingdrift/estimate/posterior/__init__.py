"""The posterior over the true class, and the headline, band and figures by class that rest on it."""
