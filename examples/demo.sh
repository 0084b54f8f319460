#!/bin/sh
# Runs an unmarked program of several files as written, on threads and on ranks, and compares the results.
# Usage: demo.sh STAYPUT ["SIDE STEPS"]
set -eu

stayput=$1
folder=$(dirname "$0")/plate
arguments=${2:-1500 1000}
set -- "$folder/main.c" "$folder/field.c"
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

echo "== Sequential: cc -O3 -march=native -ffp-contract=off $*"
cc -O3 -march=native -ffp-contract=off "$@" -o "$scratch/plain"
started=$(date +%s%N)
show plain "$scratch/plain" $arguments
echo "It took $((($(date +%s%N) - started) / 1000000)) ms."

printf '\n== On threads\n'
show threads "$stayput" run --auto "$@" -- $arguments

printf '\n== On two ranks, under mpirun\n'
show ranks "$stayput" run --auto "$@" --ranks 2 -- $arguments

cmp "$scratch/plain.out" "$scratch/threads.out"
cmp "$scratch/plain.out" "$scratch/ranks.out"
printf '\nAll three print the same digits.\n'
