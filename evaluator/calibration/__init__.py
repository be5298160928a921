"""`evaluate calibrate`: fits the cost model's prices to measured times."""
