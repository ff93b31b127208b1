# Completes bitlathe and bitlathe-studio, by asking bitlathe what fits. It needs the bash-completion package.
# shellcheck shell=bash

_bitlathe() {
    # shellcheck disable=SC2034 # _init_completion sets all four.
    local cur prev words cword
    _init_completion -n =: || return

    local program=${words[0]/#\~\//$HOME/} typed=("${words[@]:1:cword-1}" "$cur") answer
    mapfile -t answer < <("${program%-studio}" __complete "${program##*/}" "${typed[@]//[\"\'\\]/}" 2>/dev/null)
    ((${#answer[@]} >= 2)) || return
    local paths=${answer[0]} finished=${answer[1]} choices=("${answer[@]:2}")

    # Readline replaces only $2, which starts after the last = or : or open quote.
    local kept=${cur%"$2"}
    kept=${kept//[\"\'\\]/}

    cur=${cur#"$finished"}
    case $paths in
    none) ;;
    folders) _filedir -d ;;
    files) _filedir ;;
    *) _filedir "@($paths)" ;;
    esac

    local choice found=("${COMPREPLY[@]}" "${choices[@]%%$'\t'*}")
    COMPREPLY=()
    for choice in "${found[@]}"; do
        choice=$finished$choice
        COMPREPLY+=("${choice#"$kept"}")
    done
}

complete -F _bitlathe bitlathe bitlathe-studio
