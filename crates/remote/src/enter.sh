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
libraries=$root/${loader%/*} loader=$root/$loader

run() {
    program=$1
    shift
    "$loader" --library-path "$libraries" "$root/usr/bin/$program" "$@" || exit
}

# Replaces each link below $1 that leads out of the input root with a copy of its folder.
copy_linked_folders() {
    for entry in "$1"/* "$1"/.[!.]*; do
        if [ -d "$entry" ] && [ ! -L "$entry" ]; then
            copy_linked_folders "$entry"
        elif [ -d "$entry" ]; then
            target=$(run readlink "$entry")
            [ "${target#/}" = "$target" ] && continue
            run rm "$entry"
            run cp -R "$target/." "$entry"
            run chmod -R u+w "$entry"
        fi
    done
}

set -- --bind "$PWD" /build --tmpfs /tmp --proc /proc --dev /dev --chdir /build -- "$@"
if [ -L "$root/usr" ]; then
    # This worker links input folders to its cache, as Buildfarm does. Inside, they would lead nowhere.
    copy_linked_folders "$PWD"
    for entry in "$root"/*; do
        name=${entry##*/}
        case $name in build | tmp | proc | dev) continue ;; esac
        if [ -L "$entry" ] && target=$(run readlink "$entry") && [ "${target#/}" = "$target" ]; then
            set -- --symlink "$target" "/$name" "$@"
        else
            set -- --ro-bind "$entry" "/$name" "$@"
        fi
    done
else
    set -- --ro-bind "$root" / "$@"
fi
exec "$loader" --library-path "$libraries" "$root/usr/bin/bwrap" \
    --unshare-all --unshare-user --die-with-parent --hostname rocsmith --uid 1000 --gid 1000 "$@"
