#!/usr/bin/env bats
# --top, in a tmux of its own.

load helpers

terminal() {
    tmux -u -S "$PWD/tmux.socket" "$@"
}

# open_top ARGUMENT...: in a shell that afterwards prints the status, and whether the terminal is as it was.
open_top() {
    cat >session.sh <<END
before=\$(stty -g)
trap : INT
hstack --top $*
echo "status \$?"
[ "\$before" = "\$(stty -g)" ] && echo "terminal restored"
read -r _
END
    spawn tmux -u -S "$PWD/tmux.socket" -f /dev/null -D
    eventually test -S tmux.socket
    terminal new-session -d -x 100 -y 30 sh session.sh
}

screen_shows() {
    terminal capture-pane -p >screen.txt && grep -qE -- "$1" screen.txt
}

screen_lacks() {
    ! screen_shows "$1"
}

# see REGEX
see() {
    eventually screen_shows "$1" || fail "$(cat screen.txt)"
}

@test "--top shows threads and hot lines, opens a stack and a source, and leaves the terminal as it was" {
    start "$(program split)"
    local target=$PID
    open_top -i 2ms "$target"
    see "^> +$target +split .* split.c:[0-9]+"
    see "% +±[0-9]+ +heavy +split.c:$(line_of split HEAVY) +x = x"

    terminal send-keys Down Enter
    see "^Stack of [0-9]+ .* waiting in pause"
    see "#[0-9] +idle_worker +split.c:[0-9]+ +pause\(\);"
    terminal send-keys Left Tab
    # On a busy machine, an interval may have no line to open.
    eventually eval 'terminal send-keys Enter && screen_shows "^Source of .*split.c"'
    see "^[> ] +[0-9]+% +[0-9]+ +x = x \* x \+ 1"

    terminal send-keys q
    see "^status 0"
    see "^terminal restored"
    screen_lacks "q quit"
}

@test "--top sorts, pauses, follows the window's size, and ends with its target" {
    start "$(program deadlock)"
    local target=$PID
    open_top "$target"
    see "listener"
    terminal send-keys s s
    see "sort \(by name\)"
    [[ $(grep -oP '^[> ] +\d+ +\K(bystander|left|listener|right) ' screen.txt | xargs) == "bystander left listener right" ]]

    terminal send-keys Space
    see "^\[paused\]"
    terminal resize-window -x 12 -y 3
    eventually screen_lacks "listener"
    terminal resize-window -x 90 -y 40
    eventually eval 'screen_shows listener && sed -n 40p screen.txt | grep -q "Space resume"'
    screen_lacks "FAULTS/s"
    terminal send-keys Space
    eventually screen_lacks paused

    kill "$target"
    see "the target has ended"
    see "^status 0"
    see "^terminal restored"
}

@test "--top shows a deadlock while the run goes on" {
    start "$(program deadlock)"
    open_top "$PID"
    see "^Found a deadlock: 2 threads wait for each other"
    see '^  [0-9]+ "left" in left \(deadlock.c:[0-9]+\) waits for mutex ledger_lock, held by [0-9]+ "right"'
}

@test "Ctrl-C ends --top cleanly" {
    start "$(program deadlock)"
    open_top "$PID"
    see "q quit"
    terminal send-keys C-c
    see "^status 0"
    see "^terminal restored"
}

@test "--top without a terminal says what to use instead" {
    start "$(program deadlock)"
    run ! hstack --top "$PID"
    shows "terminal"
}

@test "--top has a pane of waits, and opens the callers of code without lines" {
    start "$(program split -O2)"
    open_top -i 2ms "$PID"
    see "^Waiting"
    see " 3 threads .* in pause"
    terminal send-keys Tab
    eventually eval 'terminal send-keys Enter && screen_shows "^Callers of [a-z_]+, which has no lines"'
    see "^> +[0-9]+% .*main"
}

@test "Ctrl-Z gives the terminal back, and fg draws the screen again" {
    start "$(program deadlock)"
    local target=$PID
    spawn tmux -u -S "$PWD/tmux.socket" -f /dev/null -D
    eventually test -S tmux.socket
    terminal new-session -d -x 100 -y 30 dash -i
    terminal send-keys "hstack --top $target" Enter
    see "listener"
    terminal send-keys C-z
    see "Stopped"
    screen_lacks "q quit"
    # This shell leaves the terminal's mode alone, so it shows what is typed only if hstack has restored that.
    terminal send-keys fg
    see '[#$] fg$'
    terminal send-keys Enter
    see "listener"
    terminal send-keys q
    eventually screen_lacks "q quit"
}
