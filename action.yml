name: hloeval
description: Check and time StableHLO rewrites, and report on the pull request.

inputs:
  command:
    description: The command of `evaluate`, such as gate, audit or fuzz.
    default: gate
  args:
    description: Its programs and options. Quotes group words, and nothing is expanded.
    default: ""
  baseline:
    description: For the gate, a git ref or a folder. `auto` is the base commit, and `none` gives none.
    default: auto
  fail-on-undecided:
    description: Whether exit status 3 fails the step.
    default: "true"
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  token:
    description: Writes the comment. It needs `pull-requests` to be `write`.
    default: ${{ github.token }}
  name:
    description: Of the comment and the artifact. Each use in one workflow needs its own.
    default: hloeval
  python:
    description: The interpreter that has what your passes need. hloeval is installed into it.
    default: python
  working-directory:
    description: Where the command runs.
    default: .

outputs:
  status:
    description: The exit status of `evaluate`.
    value: ${{ steps.evaluate.outputs.status }}
  folder:
    description: Holds results.json, report.md, report.html, junit.xml and the reproducers.
    value: ${{ steps.evaluate.outputs.folder }}

# Inputs reach the scripts through the environment alone, so that none is ever read as code.
runs:
  using: composite
  steps:
    - name: Install hloeval
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        flags=(--quiet)
        # The gate finds a baseline's passes only for a package that is installed in editable mode.
        if [[ $GITHUB_ACTION_PATH -ef $GITHUB_WORKSPACE ]]; then
          flags+=(--editable)
        fi
        "$INPUT_PYTHON" -P -m pip install "${flags[@]}" "$GITHUB_ACTION_PATH"

    - name: Evaluate
      id: evaluate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON_UNDECIDED: ${{ inputs.fail-on-undecided }}
      run: |
        "$INPUT_PYTHON" -P -m hloeval.evaluator.action evaluate

    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.evaluate.outputs.folder != '' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_FOLDER: ${{ steps.evaluate.outputs.folder }}
      run: |
        "$INPUT_PYTHON" -P -m hloeval.evaluator.action comment

    - name: Upload the results and reports
      if: ${{ !cancelled() && steps.evaluate.outputs.folder != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.evaluate.outputs.folder }}
