#!/usr/bin/env bats
# The flame graph as an image.

load helpers

# scene FILE ROW...: a recording. Rows are as page/scene.c describes them, with spaces for tabs.
scene() {
    printf '%s\n' "${@:2}" | tr ' ' '\t' | "$BUILD/scene" >"$1"
}

# draw ARGUMENT...: writes graph.svg, which must be well-formed.
draw() {
    hstack -o graph.svg "$@"
    xmllint --noout graph.svg
}

# box NAME PART: the title, the text or an attribute of the box whose tooltip begins with that name.
box() {
    local part="*[local-name()='$2']"
    [[ $2 != @* ]] || part="*[local-name()='rect']/$2"
    xmllint --xpath "string(//*[local-name()='g'][starts-with(*[1], '$1:')]/$part)" graph.svg
}

busy_and_idle() {
    scene run.hstack '1 app run 150 main|9|8 parse|3|2 libc:strlen' '1 app run 50 main|10|8 send' '2 idle wait 200 work'
}

@test "boxes are as wide as their shares, and stand on their callers" {
    busy_and_idle
    draw run.hstack
    [[ $(box parse title) == 'parse: 37.5% (150 snapshots)' && $(box parse text) == parse ]]
    within "$(box main @width)" $((1168 / 2)) 1
    within "$(box send @x)" $((16 + 1168 * 3 / 8)) 0.1
    within "$(box work @x)" $((16 + 1168 / 2)) 0.1
    (($(box strlen @y) < $(box parse @y) && $(box parse @y) < $(box main @y)))
    lacks '<script|href' "$(<graph.svg)"
}

@test "--on-cpu, --off-cpu and --lines choose the boxes" {
    busy_and_idle
    draw --on-cpu --lines run.hstack
    [[ $(box 'main (scene.c:9)' title) == *' 75.0% '* && -z $(box work title) ]]
    draw --off-cpu run.hstack
    [[ $(box work title) == *' 100.0% '* && -z $(box main title) ]]
}

@test "--diff colours only changes beyond the sampling error" {
    scene before.hstack '1 app run 100 main grows' '1 app run 600 main shrinks' '1 app run 300 main stays'
    scene after.hstack '1 app run 490 main grows' '1 app run 200 main shrinks' '1 app run 310 main stays'
    draw --diff before.hstack after.hstack
    [[ $(box grows @class) == grown* && $(box shrinks @class) == shrunk* && $(box stays @class) == plain* ]]
    [[ $(box grows title) == *'was 10.0%: +39.0 points' ]]
}

@test "hostile names stay text, and long ones are cut between letters" {
    local name=$'</text><script>&"]]><!--\xff\x01'
    scene run.hstack "1 $name run 9 $name" "1 a run 1 $(printf 'é%.0s' {1..99})"
    draw run.hstack
    [[ $(box '</text><script>&"]]><!--\xff\x01' text) == '</text><script>&"]]><!--\xff\x01' ]]
    shows '>(é){14}…<' "$(<graph.svg)"
}

@test "an empty profile and a stack of 5,000 frames are both images" {
    "$BUILD/scene" </dev/null >empty.hstack
    draw empty.hstack
    shows '>0 snapshots' "$(<graph.svg)"
    scene deep.hstack "1 app run 1 $(seq -s ' ' -f 'f%g' 5000)"
    draw deep.hstack
    (($(box f5000 @y) > 0))
}
