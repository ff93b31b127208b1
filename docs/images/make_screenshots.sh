#!/usr/bin/env bash
# Remakes studio.png: GPT-2 after a run, with llama-quantize's file as the reference.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

./dev models gpt2
readonly model=.models/gpt2-f16.gguf imatrix=.models/gpt2.imatrix.gguf
scratch=$(mktemp --directory)
trap 'rm -r "$scratch"' EXIT

.tools/llama/bin/llama-quantize --imatrix $imatrix $model "$scratch/llama-quantize.gguf" Q4_K_M >"$scratch/log" 2>&1 ||
    { cat "$scratch/log" && exit 1; }
QT_QPA_PLATFORM=offscreen ./dev run $model --imatrix $imatrix \
    --reference "$scratch/llama-quantize.gguf" --type Q4_K_M --output "$scratch/gpt2-Q4_K_M.gguf" \
    --device cpu --run --screenshot docs/images/studio.png
cmp "$scratch/llama-quantize.gguf" "$scratch/gpt2-Q4_K_M.gguf"
