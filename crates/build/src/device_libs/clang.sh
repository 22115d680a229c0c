#!/bin/sh
# Stands in for $CLANG in the build of the device libraries. Most of the time for each of their 600
# small files goes into OpenCL's default header, so it is precompiled, once for each set of flags.
# The bitcode is the same bytes either way. Beside this script is an empty file, clang.cl.
set -eu

# The flags are the words before -c. Only those for the include path can hold a space.
flags=
for word; do
    case $word in
    -c) break ;;
    -I*) ;;
    *) flags="$flags $word" ;;
    esac
done
header=$0.$(echo "$flags" | cksum | tr ' ' -).pch

precompile() {
    # shellcheck disable=SC2086 # The flags are meant to be split.
    "$CLANG" $flags -Xclang -emit-pch -c "$0.cl" -o "$header.$$" && mv "$header.$$" "$header"
}

# After any failure the plain command runs, so that its errors are the ones that the user reads.
if [ -e "$header" ] || precompile 2>/dev/null; then
    "$CLANG" -Xclang -include-pch -Xclang "$header" "$@" 2>/dev/null && exit
fi
exec "$CLANG" "$@"
