# Takes one snapshot, and then many, of a program whose shares are known, with each set of rights.
# shellcheck shell=dash disable=SC2086 # the prefixes are several words

# attach NAME [PREFIX]
attach() {
    start $2 split
    settled "$PID"
    record "$1.single" $2 hstack "$PID"
    record "$1.folded" $2 hstack -q -n 700 -i 4ms -f folded "$PID"
    kill "$PID"
}

# as_parent NAME
as_parent() {
    record "$1.single" adopt split hstack
    record "$1.messages" $AS_USER hstack -i 4ms -o "$1.folded" -- sh -c 'split & sleep 3; kill $!; wait'
}

with_each_set_of_rights
