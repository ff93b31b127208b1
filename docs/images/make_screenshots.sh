#!/usr/bin/env bash
# Remakes the pictures of the studio, on GPT-2 with llama-quantize's file as the reference.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

readonly model=.models/gpt2-f16.gguf imatrix=.models/gpt2.imatrix.gguf studio=build/release/bin/bitlathe-studio
[[ -x $studio ]] || ./dev build
[[ -f $model && -f $imatrix ]] || ./dev models gpt2
scratch=$(mktemp --directory)
trap 'rm -r "$scratch"' EXIT

# screenshot NAME FLAG...
screenshot() {
    QT_QPA_PLATFORM=offscreen $studio $model --imatrix $imatrix --device cpu --screenshot "docs/images/$1.png" "${@:2}"
}

.tools/llama/bin/llama-quantize --imatrix $imatrix $model "$scratch/llama-quantize.gguf" Q4_K_M 1 >"$scratch/log" 2>&1 ||
    { cat "$scratch/log" && exit 1; }

screenshot studio --theme light --reference "$scratch/llama-quantize.gguf" --output "$scratch/gpt2-Q4_K_M.gguf" --run
cmp "$scratch/llama-quantize.gguf" "$scratch/gpt2-Q4_K_M.gguf"

screenshot studio-dark --theme dark --tab grid --reference .tools/llama/lib/libggml-base.so \
    --inspect "$scratch/llama-quantize.gguf"
