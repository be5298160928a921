"""What the GitHub Action in action.yml runs. docs/action.md describes it."""
