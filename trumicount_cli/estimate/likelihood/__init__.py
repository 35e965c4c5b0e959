"""The default estimator: a model of the whole library, and each gene's posterior within it."""
