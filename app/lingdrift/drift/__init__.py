"""How far an example is from the training text (Chang et al., ACL 2023). Logarithms are natural."""
