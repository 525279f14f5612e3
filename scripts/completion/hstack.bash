# bash completion for hstack

_hstack() {
    local word=$2 previous=$3 choices='' index
    for ((index = 1; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done

    case $previous in
    -f | --format) choices='stacks report folded json html svg pprof speedscope perf-script recording' ;;
    --method) choices='auto ptrace timer' ;;
    --when) choices='stall:200ms cpu:80 deadlock' ;;
    --sort) choices='comm pid thread dso symbol line' ;;
    -e | --event | --sample-on)
        choices='cycles instructions cache-misses branch-misses page-faults context-switches cpu-migrations'
        ;;
    -o | --output | --diff | --exe) return ;;
    --source-dir | --debug-dir | --sysroot)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -d -- "$word")
        return
        ;;
    -[niFdcIrGt] | --count | --interval | --freq | --duration | --period | --every | --repeat | --cgroup | --tid | --annotate | \
        --from | --to | --before | --after | --captures)
        compopt +o default 2>/dev/null
        return
        ;;
    *)
        case $word in
        -*) choices='--pid --tid --children --all --cgroup --count --interval --freq --duration --method --stop
            --sample-on --period --format --output --threads --every --top --event --list-events --repeat
            --on-cpu --off-cpu --group --lines --sort --tree --callers --annotate --diff --no-args --strings
            --stalls --from --to --when --before --after --captures
            --tasks --native --source-dir --no-source --exe --sysroot --debug-dir --debuginfod --quiet --help --version' ;;
        [0-9]*) choices=$(cd /proc && echo [0-9]*) ;;
        */* | '') ;;
        *)
            # compgen -W expands its words, and a process chooses its own name.
            choices=$(grep -hsxE '[[:alnum:]_.+-]+' /proc/[0-9]*/comm)
            mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
            ((${#COMPREPLY[@]})) || return
            compopt -o filenames 2>/dev/null
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
            return
            ;;
        esac
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _hstack hstack
