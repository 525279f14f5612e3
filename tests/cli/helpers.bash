# What the bats files share. Each test runs in a folder of its own, and its targets end with it.
# shellcheck disable=SC2034,SC2154 # bats sets $output and $status, and the tests read $PID

bats_require_minimum_version 1.7.0

ORDINARY_USER=(setpriv --reuid=65534 --regid=65534 --clear-groups)
[[ $EUID == 0 ]] || ORDINARY_USER=(env)

enter_own_folder() {
    TARGETS=()
    cd "$(mktemp -d -p "$SUITE")" || return
    chmod 777 .
}

setup() {
    enter_own_folder
}

teardown() {
    local target
    for target in "${TARGETS[@]}"; do
        kill -KILL -- "-$target" 2>/dev/null || true
        wait "$target" 2>/dev/null || true
    done
}

# program NAME [FLAG...]: builds tests/programs/NAME.c once for these flags (-O2 -g unless told), and prints
# the path of the result. Its source lies beside it.
program() {
    local name=$1 folder
    shift
    (($#)) || set -- -O2 -g
    folder=$SUITE/$name-$(cksum <<<"$*" | cut -d ' ' -f 1)
    if [[ ! -x $folder/$name ]]; then
        mkdir -p "$folder" && cp "$ROOT/tests/programs/$name.c" "$folder" &&
            (cd "$folder" && gcc -D_GNU_SOURCE -pthread "$name.c" "$@" -o "$name") >&2 || return
    fi
    echo "$folder/$name"
}

# spawn COMMAND...: starts it in a session of its own, with its output in ./target.out, and sets $PID.
spawn() {
    rm -f target.out
    setsid "$@" >target.out 2>&1 </dev/null 3>&- &
    PID=$!
    TARGETS+=("$PID")
    # Until the child has run, target.out is missing, and teardown has no process group to kill.
    eventually has_group_or_ended "$PID"
}

has_group_or_ended() {
    kill -0 -- "-$1" 2>/dev/null || ! kill -0 "$1" 2>/dev/null
}

# start COMMAND...: the same, and waits for it to print "ready" or "ready PID".
start() {
    spawn "$@"
    eventually grep -qs '^ready' target.out
    PID=$(awk -v own="$PID" '/^ready/ { print $2 ? $2 : own; exit }' target.out)
}

# eventually COMMAND...: waits until it succeeds, for 30 s at most.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep 0.01
    done
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# shows REGEX [TEXT], lacks REGEX [TEXT]: a line of the text, $output unless given, matches; none does.
shows() {
    grep -qaE -- "$1" <<<"${2-$output}" || fail "no line matches: $1" "${2-$output}"
}

lacks() {
    ! grep -qaE -- "$1" <<<"${2-$output}" || fail "a line matches: $1" "${2-$output}"
}

# within VALUE WANTED TOLERANCE
within() {
    awk -v value="$1" -v wanted="$2" -v tolerance="$3" \
        'BEGIN { exit !(value != "" && value >= wanted - tolerance && value <= wanted + tolerance) }' ||
        fail "$1 is not within $3 of $2"
}

# line_of NAME TAG: the number of the line of tests/programs/NAME.c whose comment holds @TAG.
line_of() {
    grep -n "/\* .*@$2\b" "$ROOT/tests/programs/$1.c" | cut -d : -f 1
}

needs_root() {
    [[ $EUID == 0 ]] || skip "needs root"
}

# The sets of rights that hstack's users have, as far as this run can take them:
#   root    every method is allowed
#   user    an ordinary user, with the perf events that perf_event_paranoid leaves
#   ptrace  an ordinary user with perf_event_open forbidden, as on Debian or in a default container
ALL_RIGHTS=(root user ptrace)
[[ $EUID == 0 ]] || ALL_RIGHTS=(user ptrace)

# use_rights RIGHTS: sets two command prefixes, $AS_OWNER for a target and $AS_PROFILER for hstack. They exec
# the command, so they also suit `start`, `spawn` and `timeout`. Skips the test for root if this is not root.
use_rights() {
    AS_OWNER=("${ORDINARY_USER[@]}")
    case $1 in
    root) needs_root && AS_OWNER=(env) AS_PROFILER=(env) ;;
    user) AS_PROFILER=("${AS_OWNER[@]}") ;;
    ptrace) AS_PROFILER=("${AS_OWNER[@]}" "$(program forbid)" perf_event_open 1) ;;
    *) fail "unknown rights: $1" ;;
    esac
}

# as_rights RIGHTS COMMAND...: runs the command, usually hstack, with those rights.
as_rights() {
    use_rights "$1" && "${AS_PROFILER[@]}" "${@:2}"
}

# start_as RIGHTS COMMAND...: starts a target that hstack may read with those rights.
start_as() {
    use_rights "$1" && start "${AS_OWNER[@]}" "${@:2}"
}

# has_perf_events user|kernel|cpu [RIGHTS]: whether the kernel allows an event on a task's user code, on its
# kernel code too, or on a whole CPU. It asks the kernel and not hstack, so a fault in hstack skips no test.
has_perf_events() {
    local status=0 AS_OWNER AS_PROFILER=()
    [[ -z ${2-} ]] || use_rights "$2"
    "${AS_PROFILER[@]}" "$(program perf_probe)" "$1" || status=$?
    ((status <= 1)) || exit "$status"
    return "$status"
}

needs_perf_events() {
    has_perf_events "$@" || skip "perf events of scope $1 are forbidden here${2:+ with the rights of $2}"
}

# states_of PID: the state letters of its threads, each once.
states_of() {
    sed 's/.*) //; s/ .*//' "/proc/$1/task/"*/stat 2>/dev/null | sort -u | tr -d '\n'
}

all_asleep() {
    [[ $(states_of "$1") == S ]]
}

# A command that takes a process id, and ends once that has used another 200 ms of CPU time, however busy the
# machine is.
# shellcheck disable=SC2016 # the inner shell expands these
AWAIT_CPU_TIME=(bash -c 'used() { sed "s/.*) //" "/proc/$0/stat" | awk "{ print \$12 + \$13 }"; }
    goal=$(($(used) + $(getconf CLK_TCK) / 5))
    while (($(used) < goal)); do sleep 0.02; done')

# record_cpu_time FILE OPTION...: records $PID for that long.
record_cpu_time() {
    hstack -q -o "$@" "$PID" -- "${AWAIT_CPU_TIME[@]}" "$PID"
}

# stack_of NAME: the lines of $output that belong to the threads with this name.
stack_of() {
    awk -v RS= -v name="\"$1\"):" 'index($0, name)' <<<"$output"
}

# share_of REGEX: the percentage of the folded $output whose stack matches.
share_of() {
    awk -v pattern="$1" '{ all += $NF } $0 ~ pattern { part += $NF } END { print all ? 100 * part / all : 0 }' <<<"$output"
}

# count_of REGEX: the number of those snapshots.
count_of() {
    awk -v pattern="$1" '$0 ~ pattern { part += $NF } END { print part + 0 }' <<<"$output"
}

# stolen_ms: the time so far in which a hypervisor ran something else. A timer counts it, and the scheduler does not.
stolen_ms() {
    awk -v tick="$(getconf CLK_TCK)" '{ printf "%d", $9 * 1000 / tick; exit }' /proc/stat
}

# For a test that measures, or is slow and reaches no code that others do not.
skip_if_sanitized() {
    [[ $BUILD != */sanitized ]] || skip "the plain build has run it, and the sanitizers add nothing"
}
