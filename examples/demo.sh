#!/bin/sh
# Runs one example as written, on threads and on ranks, and compares the results.
# Usage: demo.sh STAYPUT
set -eu

stayput=$1
example=$(dirname "$0")/jacobi-2d.c
arguments="2000 200"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Runs a command, shows it, and keeps its output under the name $1.
show() {
    name=$1
    shift
    echo "\$ $*"
    "$@" >"$scratch/$name.out"
    cat "$scratch/$name.out"
}

echo "== Sequential: cc -O3 -march=native -ffp-contract=off $example"
cc -O3 -march=native -ffp-contract=off "$example" -o "$scratch/plain"
show plain "$scratch/plain" $arguments

printf '\n== On threads\n'
show threads "$stayput" run "$example" -- $arguments

printf '\n== On two ranks, under mpirun\n'
show ranks "$stayput" run "$example" --ranks 2 -- $arguments

cmp "$scratch/plain.out" "$scratch/threads.out"
cmp "$scratch/plain.out" "$scratch/ranks.out"
printf '\nAll three print the same checksum of the result.\n'
