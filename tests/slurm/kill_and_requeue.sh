#!/bin/bash
# Usage: tests/slurm/one_node.sh tests/slurm/kill_and_requeue.sh
# Quantizes the demo model through Slurm, kills one task halfway and requeues it, and compares the shards with
# those of one unbroken process.
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
BITLATHE=$(realpath "${BITLATHE_PROGRAM:-$root/build/release/bin/bitlathe}")
export BITLATHE
work=$(mktemp -d)
trap 'tail -v -n 20 "$work"/*.out; rm -rf "$work"' EXIT
cd "$work"

await() {
    local deadline=$((SECONDS + 300))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "error: gave up waiting for: $*" >&2
            exit 1
        fi
        sleep 0.1
    done
}
job_shows() { [[ $(scontrol show job "$1") =~ $2 ]]; }
has_grown() { (($(stat -c %s "$1") > $2)); }

"$BITLATHE" demo . >/dev/null
mkdir alone cluster
flags=(--imatrix demo.imatrix.gguf --split-max-size 3M demo-f16.gguf)
"$BITLATHE" quantize --device cpu "${flags[@]}" alone/out.gguf IQ2_S
shards=(alone/*.gguf)
victim=cluster/${shards[0]#alone/}

# The scalar backend is slow enough to be caught halfway. With one task at a time, the others are still waiting
# then, so the check cannot start before the victim is back in the queue.
submitted=$("$root/packaging/slurm/bitlathe-slurm" --at-once=1 -- --device cpu:scalar "${flags[@]}" cluster/out.gguf IQ2_S 1)
{ read -r array && read -r check; } <<<"$submitted"

await test -s "$victim.journal"
await has_grown "$victim.journal" "$(stat -c %s "$victim.journal")"
scancel --batch --signal=KILL "${array}_1"
await job_shows "${array}_1" 'JobState=(FAILED|CANCELLED)'
test ! -e "$victim"
scontrol requeue "${array}_1"

await job_shows "$check" 'JobState=(COMPLETED|FAILED)'
job_shows "$check" 'JobState=COMPLETED'
job_shows "${array}_1" 'JobState=COMPLETED.*Restarts=1'
grep -q resuming "bitlathe-${array}_1.out"
for shard in "${shards[@]}"; do
    cmp "$shard" "cluster/${shard#alone/}"
done
echo "passed under $(sinfo --version): ${#shards[@]} identical shards, one of them killed, requeued and resumed"
