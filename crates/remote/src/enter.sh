#!/bin/sh
# Starts a command with the sysroot as its root, on a worker that may have nothing of its own.
# The arguments are the sysroot's loader, `jobs` or `-`, the environment, and the command.
root=${PWD%/*} loader=$1 jobs=$2
shift 2
# shellcheck disable=SC2016 # The shell inside expands these.
set -- /bin/sh -c 'umask 022
    [ "$0" = jobs ] && set -- "ROCSMITH_JOBS=$(/usr/bin/nproc)" "$@"
    /usr/bin/env -i "$@"' "$jobs" "$@"

# Some workers make the input root the root themselves.
[ -z "$root" ] && exec "$@"
exec "$root/$loader" --library-path "$root/${loader%/*}" "$root/usr/bin/bwrap" \
    --unshare-all --unshare-user --die-with-parent --hostname rocsmith --uid 1000 --gid 1000 \
    --ro-bind "$root" / --bind "$PWD" /build --tmpfs /tmp --proc /proc --dev /dev --chdir /build -- "$@"
