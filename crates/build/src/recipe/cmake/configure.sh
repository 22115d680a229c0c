#!/bin/sh
# Configures a CMake project in `work`. The arguments are the project's folder and CMake's arguments.
project=$1
shift
cmake -G Ninja -S "$project" -B work -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$PREFIX" --no-warn-unused-cli "$@"
