#!/bin/sh
# Has llama.cpp continue a prompt greedily with the model $1, on the CPU and then with all layers on
# the GPU. Fails unless the two agree.
set -e

# For a batch of up to 16 tokens ggml has kernels of its own, so this is longer.
prompt='The capital of Italy is Rome. The capital of Spain is Madrid. The capital of Japan is Tokyo.
The capital of France is'

continue_prompt() {
    log=$1
    shift
    llama-completion "$@" --prompt "$prompt" --n-predict 6 --temp 0 --ctx-size 256 --threads 1 \
        --no-conversation --no-display-prompt --no-warmup --fit off --verbosity 4 2>"$log" </dev/null ||
        { tail "$log" >&2 && false; }
}

on_cpu=$(continue_prompt cpu.log --model "$1" --device none)
on_gpu=$(continue_prompt gpu.log --model "$1" --n-gpu-layers 99)
grep 'offloaded \([0-9]*\)/\1 layers to GPU' gpu.log
if [ "$on_cpu" != "$on_gpu" ]; then
    echo "the CPU continues with:$on_cpu"
    echo "the GPU continues with:$on_gpu"
    exit 1
fi
echo "both continue with:$on_gpu"
