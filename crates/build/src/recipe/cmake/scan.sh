#!/bin/sh
# Lists the compilations of the project that is configured in `work`, and the files that each reads.
# `build` runs Ninja, and is defined before this script. A sysroot is only sure to have dash and
# coreutils.

# Prints those of the targets that `install` leads to which match the pattern $1.
targets_like() {
    while IFS= read -r line; do
        line=${line#*'[label="'}
        # shellcheck disable=SC2254
        case $line in $1'"]') printf '%s\n' "${line%'"]'}" ;; esac
    done <targets.dot
}

# Builds the targets that the standard input lists, with the arguments as Ninja's options.
build_listed() {
    options=$#
    while IFS= read -r target; do set -- "$@" "$target"; done
    [ $# = "$options" ] || build -C work "$@"
}

mkdir -p source recipe scanned/compilations
ninja -C work -t graph install >targets.dot
# CMake gives each of its targets one of these, which makes its generated sources and headers.
targets_like 'cmake_object_order_depends_target_*' | build_listed
# A compilation that is not listed here is left to the last step, so no failure matters.
export ROCSMITH_SCAN="$PWD/scanned/compilations"
targets_like '*.o' | build_listed -k 0 || true
mkdir scanned/files
cp -R source recipe work scanned/files
