#!/bin/sh
# Builds a stand-in for a library that the C++ compiler finds: build.sh hip|hsa|smi OUT WORK
# It gets the soname, the exports and the symbol versions of the library that it replaces.
set -eu
sources=$(dirname "$0") out=$2 work=$3
mkdir -p "$out"
# GCC's stacks have no clang.
if command -v clang++ >/dev/null; then compiler="clang++ -fuse-ld=lld"; else compiler=g++; fi

# Prints a weak definition that fails by name. A modelled function overrides it at link time.
refusal() {
    case $1 in
    hiprtc*)
        echo "ROCSMITH_PASS_TO_COMPILER($1)"
        return
        ;;
    # These return a value and no status, so the only way for them to fail is to abort.
    __gnu_* | amd_dbgapi_* | hipApiName | hipGetCmdName | hipKernelNameRef* | \
        hsa_signal_*_relaxed | hsa_signal_*acq* | hsa_signal_*release | hsa_queue_*_index_*)
        body="rocsmith::refuse(\"$1\"); __builtin_abort();" ;;
    *) body="return rocsmith::refuse(\"$1\");" ;;
    esac
    echo "extern \"C\" [[gnu::weak]] int $1() { $body }"
}

# stand_in FOLDER REAL_LIBRARY EXPORT_PATTERN
stand_in() {
    llvm-objdump --private-headers "$2" >"$work/headers"
    while read -r key value; do
        if [ "$key" = SONAME ]; then soname=$value; fi
    done <"$work/headers"

    # Each line becomes "VERSION NAME", so that sorting groups a version's names.
    llvm-nm --dynamic --defined-only --format=posix "$2" >"$work/symbols"
    while read -r symbol kind _; do
        case $kind:$symbol in
        [TW]:$3@@*) echo "${symbol#*@@} ${symbol%@@*}" ;;
        [TW]:*@*) ;;
        [TW]:$3) echo "- $symbol" ;;
        esac
    done <"$work/symbols" | sort >"$work/exports"

    printf '#include "%s"\n' common/unmodelled.hpp hip/rtc.hpp >"$work/refusals.cpp"
    open=
    while read -r version name; do
        if [ "$version" != "$open" ]; then
            echo "${open:+"};"} ${version#-} { global:"
            open=$version
        fi
        echo "$name;"
        refusal "$name" >>"$work/refusals.cpp"
    done <"$work/exports" >"$work/versions"
    echo 'local: *; };' >>"$work/versions"

    # One translation unit, because the headers take longer to compile than the code does.
    for file in "$sources"/common/*.cpp "$sources/$1"/*.cpp; do
        echo "#include \"${file#"$sources"/}\""
    done >"$work/all.cpp"
    $compiler "@$sources/compile_flags.txt" -I"$sources" -O1 -fPIC -shared \
        "$work/all.cpp" "$work/refusals.cpp" -o "$out/$soname" \
        "-Wl,-soname,$soname,--version-script=$work/versions,-z,defs,-z,nodelete"
}

# installed LIBRARY PACKAGE
installed() {
    path=$($compiler "-print-file-name=$1")
    if [ ! -e "$path" ]; then
        echo "the sysroot has no $1: its stack needs $2" >&2
        exit 1
    fi
    echo "$path"
}

case $1 in
hip)
    hip=$(installed libamdhip64.so libamdhip64-dev)
    stand_in hip "$hip" '*'
    ;;
hsa)
    hsa=$(installed libhsa-runtime64.so libhsa-runtime-dev)
    stand_in hsa "$hsa" 'hsa_*'
    ;;
smi)
    hip=$(installed libamdhip64.so libamdhip64-dev)
    # Only some releases of rocblas-bench need this one.
    for smi in "$(dirname "$hip")"/librocm_smi64.so.?; do
        if [ -e "$smi" ]; then stand_in smi "$smi" 'rsmi_*'; fi
    done
    ;;
*) exit 2 ;;
esac
