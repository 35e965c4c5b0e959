"""The estimator of Pflug and von Haeseler (2018)."""
