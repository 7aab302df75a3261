"""The tagger and the encoder. torch and spaCy are imported only when a model is loaded."""
