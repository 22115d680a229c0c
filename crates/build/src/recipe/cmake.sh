#!/bin/sh
# Configures, builds and installs a CMake project. The arguments are the project's folder and
# CMake's arguments. `build` runs Ninja, and is defined before this script.
#
# `work` starts empty. If the same build, with the same inputs, failed or was stopped before, its
# folder is in `earlier`. Only the compilations that finished there are taken over: every other step
# runs again, since a project's own commands may add to what they find.
#
# A sysroot is only sure to have dash and coreutils.

# Gives the files that CMake has just written below $1 their earlier times, where they have not
# changed. Ninja would otherwise compile again all that includes a generated header.
restore_times() {
    for file in "$1"/*; do
        if [ -L "$file" ] || [ "$file" = ./build.ninja ]; then
            continue
        elif [ -d "$file" ]; then
            restore_times "$file"
        elif [ -f "../earlier/$file" ] &&
            [ "$(sha256sum <"$file")" = "$(sha256sum <"../earlier/$file")" ]; then
            touch -r "../earlier/$file" "$file"
        fi
    done
}

# Copies each finished object, with the files that a compiler writes beside it, and prints the lines
# of Ninja's log for them. The log's fourth column is the output.
copy_objects() {
    tab=$(printf '\t')
    while IFS= read -r line; do
        output=${line#*"$tab"*"$tab"*"$tab"}
        output=${output%%"$tab"*}
        case $output in
            '# ninja log'*) printf '%s\n' "$line" ;;
            /*) ;;
            *CMakeFiles/*.dir/*.o)
                if [ -f "$output" ]; then
                    cp -pR --parents -- "${output%.o}".* ../work
                    printf '%s\n' "$line"
                fi
                ;;
        esac
    done <.ninja_log
}

can_resume() {
    [ -f earlier/.ninja_deps ] && [ -f earlier/.ninja_log ] || return 1
    # With this option a compiler also writes files that are not beside its object.
    case $(cat work/build.ninja) in *-save-temps*) return 1 ;; esac
}

project=$1
shift
cmake -G Ninja -S "$project" -B work -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$PREFIX" --no-warn-unused-cli "$@"
if can_resume; then
    (cd work && restore_times .)
    (cd earlier && copy_objects) >work/.ninja_log
    cp earlier/.ninja_deps work
fi
build -C work install
