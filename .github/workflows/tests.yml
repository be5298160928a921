# Lints, type-checks and tests the project on the oldest and the newest supported jax, and gates it.
name: tests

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
  tests:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", jax: "0.10.2" }
          - { python: "3.13", jax: "" } # the newest that pyproject.toml admits
    env:
      HLOEVAL_PYTHON: python${{ matrix.python }}
      HLOEVAL_JAX: ${{ matrix.jax }}
      HLOEVAL_REQUIRE_BROWSER: "1" # the test of the HTML report must not skip itself
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: |
            pyproject.toml
            constraints.txt

      - run: scripts/check

      - name: Install the wheel and use it
        run: scripts/check_install wheel column_sum --no-timing

  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip

      - uses: ./
