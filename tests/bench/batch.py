"""Times one `bitlathe batch` of twelve common mixes against twelve runs of llama-quantize.

Both have an importance matrix. Exits 1 if any of their files differ.
"""

import statistics
import sys

from tests.bench import harness, samples
from tests.support.scripts import require_llama

MIXES = ["Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q4_K_M", "Q4_K_S"]
MIXES += ["Q4_0", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K"]


def main() -> int:
    parser = harness.make_parser("batch", __doc__)
    harness.add_mixes_flag(parser, MIXES)
    parser.add_argument("--model", default="gpt2", choices=samples.NAMES, help="default: gpt2")
    options = parser.parse_args()
    reference = require_llama("llama-quantize")

    with harness.session(options) as folder:
        [sample] = samples.available_samples([options.model], folder)
        theirs, ours = folder / "theirs.gguf", folder / "ours"
        batch = [str(options.bitlathe), "batch", str(sample.weights), "--imatrix", str(sample.imatrix)]
        batch += ["--types", ",".join(options.mixes), "--out-dir", str(ours), "--name", "model"]
        batch += ["--device", options.device, "--threads", str(options.threads)]

        their_seconds, our_seconds, different = [], [], set()
        for _ in range(options.repeats):
            harness.warm(sample)
            our_seconds.append(harness.timed(batch))
            digests = {mix: harness.take_digest(ours / f"model-{mix}.gguf") for mix in options.mixes}
            their_seconds.append(0.0)
            for mix in options.mixes:
                arguments = harness.quantize_arguments(sample, theirs, mix, options.threads)
                their_seconds[-1] += harness.timed([reference, *arguments])
                if harness.take_digest(theirs) != digests[mix]:
                    different.add(mix)

    target = 12 if harness.uses_avx512(options.device) else 6
    ratio = statistics.median(their_seconds) / statistics.median(our_seconds)
    print(f"{options.model}, {' '.join(options.mixes)}")
    print(f"llama-quantize, {len(options.mixes)} runs: {statistics.median(their_seconds):.2f} s")
    print(f"bitlathe batch: {statistics.median(our_seconds):.2f} s")
    print(f"ratio: {ratio:.1f}x; target {target}x {harness.verdict(ratio >= target)}")
    print(f"DIFFERENT: {' '.join(sorted(different))}" if different else "files: identical")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
