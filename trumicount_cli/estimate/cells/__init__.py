"""What single cells add to the likelihood estimator: a depth for each cell."""
