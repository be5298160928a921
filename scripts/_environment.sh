# Sourced by the other scripts. `prepare [EXTRA]` makes $venv hold the project, installing only
# when needed. HLOEVAL_VENV moves the environment, HLOEVAL_PYTHON picks its interpreter and
# HLOEVAL_JAX pins the version of jax.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${HLOEVAL_VENV:-$root/.venv}

find_python() {
    local candidate
    for candidate in ${HLOEVAL_PYTHON:+"$HLOEVAL_PYTHON"} python3 python3.{14,13,12,11} python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "hloeval needs Python 3.11 or later. Install it, or set HLOEVAL_PYTHON." >&2
    return 2
}

prepare() {
    local extra=${1:-} wanted python
    local stamp=$venv/.installed$extra
    wanted="$root ${HLOEVAL_JAX:-} $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
    if [[ -x $venv/bin/python && -f $stamp && $(<"$stamp") == "$wanted" ]]; then
        return
    fi
    echo "Installing hloeval into $venv" >&2
    if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
        python=$(find_python)
        "$python" -m venv "$venv" >&2
    fi
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint "$root/constraints.txt" --editable "$root${extra:+[$extra]}" \
        ${HLOEVAL_JAX:+"jax==$HLOEVAL_JAX" "jaxlib==$HLOEVAL_JAX"} >&2 </dev/null
    # As pip does for a wheel. Where Python may not cache bytecode, every start would be slower.
    "$venv/bin/python" -m compileall -q "$root"/{src/hloeval/{common,testing},evaluator,passes,programs} \
        >&2 || true
    echo "$wanted" | tee "$venv/.installed" >"$stamp"
}
