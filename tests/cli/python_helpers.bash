# Compares stacks with those that sleepers.py has written to ./expected.
# shellcheck disable=SC2154 # the tests set $output

# The Python frames of $output, but for the main thread's, as sleepers.py writes them.
python_frames() {
    sed -nE 's/^Thread .* "(.*)"\):$/@\1/p; s/^#.* in (.*) \(\) at (.*\.py|<.*>)(:[0-9]+)$/\1|\2\3/p' <<<"$output" |
        awk '/^@/ { name = substr($0, 2); next } name != "MainThread" { print name "|" $0 }' | sort -s -t '|' -k 1,1
}

shows_expected_frames() {
    diff <(sort -s -t '|' -k 1,1 expected) <(python_frames)
    lacks 'incomplete|_PyEval_EvalFrameDefault|the-value-of-a-variable'
}
