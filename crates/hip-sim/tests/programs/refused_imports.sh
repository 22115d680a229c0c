#!/bin/sh
# Run under `exec`. Prints each HIP function that the files import and that the stand-in refuses,
# and how many they import. Without arguments it looks at ROCm's libraries and test programs.
set -eu
export LC_ALL=C
if [ $# = 0 ]; then
    set -- /usr/lib/*/librocblas.so.? /usr/lib/*/librocsolver.so.? /usr/lib/*/librocsparse.so.? \
        /usr/lib/*/librocfft.so.? /usr/lib/*/librocrand.so.? /usr/lib/*/libhipblas*.so.? \
        /usr/lib/*/ggml/*/libggml-hip.so /usr/libexec/rocm/*/*
fi
for nm in /usr/lib/llvm-*/bin/llvm-nm; do break; done

# names KIND FILE: the symbols of that kind, without their versions.
names() {
    "$nm" --dynamic --format=posix "$2" | while read -r symbol kind _; do
        if [ "$kind" = "$1" ]; then echo "${symbol%%@*}"; fi
    done
}

# A refusal is a weak definition that nothing has overridden.
names W /rocsmith/lib/libamdhip64.so.* | sort >refused
names T /rocsmith/lib/libamdhip64.so.* | sort >modelled
for file; do
    if [ -f "$file" ] && [ "$(head -c 4 "$file" | tail -c 3)" = ELF ]; then names U "$file"; fi
done | sort -u >imported
echo "refused: [$(comm -12 refused imported | paste -sd ' ')]"
echo "modelled: $(comm -12 modelled imported | wc -l)"
