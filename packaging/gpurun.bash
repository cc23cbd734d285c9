# Bash completion for gpurun. Options come from the program's own help, so they can't go stale.
# shellcheck shell=bash

_gpurun_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_gpurun() {
    local program=${COMP_WORDS[0]} current=${COMP_WORDS[COMP_CWORD]}
    local previous=${COMP_WORDS[COMP_CWORD - 1]} subcommand=() word
    local subcommands="devices suites compare predict conform" backends="vulkan opencl cuda cpu webgpu sycl"
    COMPREPLY=()
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ " $subcommands " == *" $word "* ]] && subcommand=("$word") && break
    done
    # Bash makes three words of --name=value.
    [[ $current == = ]] && current=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    case $previous in
    --backend) _gpurun_offer -P "${current%"${current##*,}"}" -W "$backends" -- "${current##*,}" ;;
    --fallback) _gpurun_offer -W cpu -- "$current" ;;
    --device) _gpurun_offer -W "all gpu local-rank" -- "$current" ;;
    --format) _gpurun_offer -W "table json csv markdown summary html gbench" -- "$current" ;;
    --stat) _gpurun_offer -W "median mean min" -- "$current" ;;
    --metric) _gpurun_offer -W "host device" -- "$current" ;;
    --type) _gpurun_offer -W "f32 f16 bf16 q8_0 q4_0 q5_0 q4_k q5_k q6_k" -- "$current" ;;
    --op) _gpurun_offer -W "add matvec gemm" -- "$current" ;;
    --data) _gpurun_offer -W "resident vectors all shared" -- "$current" ;;
    suites | --section)
        _gpurun_offer -W "$("$program" suites --format=markdown | sed -n 's/^## \([a-z]*\)$/\1/p')" \
            -- "$current"
        ;;
    *)
        if [[ $current == -* ]]; then
            _gpurun_offer -W "$("$program" "${subcommand[@]}" --help 2>/dev/null |
                grep -o -- '^ *--[a-z-]*')" -- "$current"
            return
        fi
        [[ ${#subcommand[@]} == 0 && $previous != --* ]] &&
            _gpurun_offer -W "$subcommands" -- "$current"
        [[ $previous == conform ]] && _gpurun_offer -W "$backends" -- "$current"
        _gpurun_offer -f -- "$current"
        ;;
    esac
    return 0
}

complete -o filenames -F _gpurun gpurun
