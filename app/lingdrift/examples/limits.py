"""Fixed limits on one example. The limits that depend on a deployment are service settings."""

MAX_ID_CHARS = 256
MAX_NAME_CHARS = 64  # a profile or a segment
MAX_CLASS_CHARS = 256
MAX_CLASSES = 2_000
MAX_EMBEDDING = 16_384
MAX_NESTING = 32
