# Blocks a change that miscompiles, stops a rewrite or slows a program down.
# To use it for your own passes, change the two marked lines.
name: gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip

      - run: pip install --editable . # yours: install hloeval and whatever your passes need

      - name: Check and time against the base commit
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
        run: |
          flags=(--json gate.json) # yours: add --plugin or --opt-cmd, or use [tool.hloeval]
          # A first push or a forced one has no base; the unoptimized modules serve instead.
          if git cat-file -e "$BASE^{commit}" 2>/dev/null; then
            flags+=(--baseline "$BASE")
          fi
          status=0
          evaluate gate "${flags[@]}" || status=$?
          if [[ $status == 3 && -f gate.json ]]; then
            echo "::warning::The gate could not decide on some programs. See the job summary."
          else
            exit "$status"
          fi

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('gate.json') != '' }}
        run: |
          evaluate report gate.json --format markdown >>"$GITHUB_STEP_SUMMARY"
          evaluate report gate.json --output gate.html

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: |
            gate.json
            gate.html
            hloeval-failures
          if-no-files-found: ignore
