"""Stored results as Markdown, HTML, CSV, JUnit XML and benchmark JSON. Imports no JAX."""
