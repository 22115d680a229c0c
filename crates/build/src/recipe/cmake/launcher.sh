#!/bin/sh
# CMake's compiler launcher: the arguments are one compiler's command, and it runs in `work`.
# A command is known by the SHA-256 of its arguments.
#
# With ROCSMITH_SCAN set it compiles nothing, and writes the command and the files that it reads to
# that folder. Otherwise it takes the command's results from `../compiled`, or else runs it.

key=$(printf '%s\0' "$@" | sha256sum)
key=${key%% *}

# Prints the files that the command reads, as rules for make.
list_files_read() {
    is_value=
    for argument; do
        shift
        case $is_value:$argument in
            yes:*) is_value= ;;
            :-o | :-MF | :-MT) is_value=yes ;;
            :-MD | :-MMD) ;;
            # Precompiled headers and modules are other compilations' results.
            :@* | :-include-pch | :-fmodule*) return 1 ;;
            *) set -- "$@" "$argument" ;;
        esac
    done
    # `-M` lists only the host's side of HIP. This way each side is preprocessed, and prints a rule.
    "$@" -Qunused-arguments -fsyntax-only -Xclang -Eonly -Xclang -sys-header-deps \
        -Xclang -dependency-file -Xclang - -Xclang -MT -Xclang object
}

if [ -n "${ROCSMITH_SCAN-}" ]; then
    # GCC's list lacks the files that only `__has_include` found.
    case ${1##*/} in clang*) ;; *) exit 0 ;; esac
    if list_files_read "$@" >"$ROCSMITH_SCAN/$key.reads"; then
        printf '%s\0' "$@" >"$ROCSMITH_SCAN/$key.command"
    fi
elif [ -d "../compiled/$key" ]; then
    cp -R "../compiled/$key/." .
else
    exec "$@"
fi
