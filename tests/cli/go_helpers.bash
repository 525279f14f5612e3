# What the tests of Go share.

# parked [FLAG...]: builds the program once for these flags of `go build`, and prints its path.
parked() {
    local result
    result=$SUITE/parked-$(cksum <<<"${GOARCH-} $*" | cut -d ' ' -f 1)/parked
    [[ -x $result ]] || CGO_ENABLED=${CGO_ENABLED-0} GO111MODULE=off GOCACHE=$BUILD/go-cache go build -o "$result" "$@" \
        "$ROOT/tests/programs/parked.go" >&2 || return
    echo "$result"
}

go_line() {
    grep -n "// @$1$" "$ROOT/tests/programs/parked.go" | cut -d : -f 1
}

has_ended() {
    [[ $(states_of "$PID") =~ ^Z?$ ]]
}

# agrees_with_go TARGET [PREFIX...]: ends the program, which prints its own dump.
agrees_with_go() {
    "${@:2}" hstack --tasks -f json "$1" >tasks.json
    has_ended || kill -QUIT "$PID"
    eventually has_ended
    "$ROOT/tests/runtimes/go_stacks.py" target.out tasks.json >compared
    shows '^2009 goroutines agree' "$(<compared)"
}
