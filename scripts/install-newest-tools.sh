#!/bin/sh
# Usage: install-newest-tools.sh FOLDER
# Installs the newer compilers and libraries that `make test-all` tries, from conda-forge.
set -eu

[ ! -x "$1/bin/mpirun" ] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "The tests of gcc 15, Open MPI 5 and isl 0.27 need micromamba, to install those from conda-forge." >&2
    exit 1
fi
micromamba create --yes --quiet --prefix "$(realpath -m "$1")" --channel conda-forge gcc=15 gfortran=15 openmpi=5 isl=0.27
