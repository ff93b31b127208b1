#!/usr/bin/env bash
# Holds the Arm build, under QEMU, to the bytes of x86-64. `./dev try arm` builds both and runs this.
set -euo pipefail

readonly native=$PWD/build/release arm=$PWD/build/arm64
readonly qemu=(qemu-aarch64 -cpu cortex-a53 -L "$PWD/.tools/arm64")
readonly llama_quantize=$PWD/.tools/llama/bin/llama-quantize
readonly mixes=(Q8_0 Q6_K Q5_K_M Q4_K_M Q4_0 IQ4_XS Q3_K_M IQ3_M Q2_K IQ2_M IQ1_M)

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$native/tests/bin/kernel_digests" scalar >x86-64
for isa in neon scalar; do
    "${qemu[@]}" "$arm/tests/bin/kernel_digests" $isa >emulated
    diff x86-64 emulated
    echo "$isa gives x86-64's results in all $(wc -l <emulated) cases"
done

"$native/bin/bitlathe" demo .
for mix in "${mixes[@]}"; do
    "$llama_quantize" --imatrix demo.imatrix.gguf demo-f16.gguf theirs.gguf "$mix" &>log || { cat log && exit 1; }
    "${qemu[@]}" "$arm/bin/bitlathe" quantize --device cpu:neon --imatrix demo.imatrix.gguf demo-f16.gguf \
        ours.gguf "$mix" &>log || { cat log && exit 1; }
    cmp ours.gguf theirs.gguf
    echo "$mix is the file of llama-quantize on x86-64"
done
