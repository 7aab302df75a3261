"""From what is known of an example to the chance that the classifier got it right, and from sums to windows."""
