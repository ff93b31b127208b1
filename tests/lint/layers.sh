#!/usr/bin/env bash
# Fails if an include crosses the layers the wrong way. See docs/architecture.md.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

status=0

# forbid RULE PATTERN PATHSPEC...
forbid() {
    local found=0
    git grep --untracked --line-number --extended-regexp "^#include [<\"]($2)" -- "${@:3}" || found=$?
    case $found in
    0)
        echo "layers: $1" >&2
        status=1
        ;;
    1) ;;
    *) exit "$found" ;; # git could not search
    esac
}

forbid "the kernels depend on nothing above them" 'engine/|app/|tests/' kernels
forbid "the kernels use neither files nor threads" 'fstream|filesystem|cstdio|thread' kernels
forbid "the engine depends on nothing above it" 'app/|tests/' engine
forbid "the programs do not depend on the tests" 'tests/' app
forbid "Qt belongs to the studio" 'Q[A-Za-z]|app/studio/' kernels engine app ':!app/studio'
forbid "Qt Charts stays behind app/studio/charts" 'QtCharts|QChart|Q[A-Za-z]+(Series|Axis)>' app ':!app/studio/charts'
forbid "calls to the operating system belong in engine/os" \
    '(unistd|fcntl|dirent|dlfcn|spawn|poll|sched|signal|pthread)\.h|sys/|linux/|csignal|filesystem|fstream' \
    kernels engine app ':!engine/os'
exit $status
