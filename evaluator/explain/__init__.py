"""Makes a failure understandable: blame, shrinking and reproducers."""
