"""What makes a candidate: pipelines, plugins and outside commands."""
