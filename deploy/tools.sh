# Sourced by the other scripts. Finds programs, and installs those that are missing:
# from conda-forge into target/tools where micromamba exists, else from Debian's packages.
# shellcheck shell=bash

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${UMPIRED_TOOLS:-$project/target/tools}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need PROGRAM CONDA_PACKAGE DEBIAN_PACKAGE...: prints the folder that holds PROGRAM.
need() {
    local program=$1 conda=$2
    shift 2
    if ! locate "$program" "$conda"; then
        echo "installing $conda" >&2
        if command -v micromamba >/dev/null; then
            micromamba create --yes --quiet --prefix "$tools/$conda" --override-channels -c conda-forge "$conda" >&2
        else
            as_root apt-get update -qq >&2
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >&2
        fi
        locate "$program" "$conda" || { echo "could not install $program" >&2; return 1; }
    fi
}

locate() {
    local found
    for found in "$tools/$2/bin/$1" "/usr/lib/rabbitmq/bin/$1" /usr/lib/postgresql/*/bin/"$1" "$(command -v "$1")"; do
        if [ -x "$found" ]; then dirname "$found"; return; fi
    done
    return 1
}

# on_path PROGRAM CONDA_PACKAGE DEBIAN_PACKAGE...
on_path() {
    command -v "$1" >/dev/null || PATH=$PATH:$(need "$@")
}

# python_with REQUIREMENTS: puts a Python that has these packages first on PATH.
python_with() {
    local home
    home=$tools/python-$(basename "$(dirname "$1")")
    if ! cmp -s "$1" "$home/requirements.txt"; then
        on_path python3 python python3
        python3 -m venv "$home" 2>/dev/null || {
            as_root apt-get update -qq && as_root apt-get install -y -qq python3-venv && python3 -m venv "$home"
        }
        "$home/bin/pip" install --quiet --disable-pip-version-check -r "$1"
        cp "$1" "$home/requirements.txt"
    fi
    PATH=$home/bin:$PATH
}
