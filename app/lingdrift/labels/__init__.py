"""Labels, review samples, and the estimates that use them."""
