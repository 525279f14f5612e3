#!/usr/bin/env bats
# What -o may replace, what it keeps of an earlier file, and the text that other tools write or read.

load helpers
load saved/helpers

FOLD=$BATS_TEST_DIRNAME/../../scripts/hstack-fold

start_sleeper() {
    spawn sleep 100
    eventually all_asleep "$PID"
}

@test "-o refuses the extension of a format that hstack does not write, unless -f is given" {
    start_sleeper
    for name in x.png X.PDF x.svg.gz x.csv perf.data; do
        run -2 hstack -o "$name" "$PID"
        shows "writes no \.${name##*.} files. Use one of .*\.svg"
        [[ ! -e $name ]]
    done
    for name in out out.txt stacks.4081 png; do
        hstack -o "$name" "$PID"
        grep -q '^Thread' "$name"
    done
    hstack -f pprof -o x.gz "$PID"
    gzip -t x.gz
}

@test "-o replaces binary data only with the same format" {
    start_sleeper
    printf 'PERFILE2\20\0\0\0\0\0\0\0' >saved
    gzip -c saved >saved.pb.gz
    cp "$(program forbid)" tool
    hstack -o run.hstack "$PID"
    sums=$(cksum saved saved.pb.gz tool run.hstack)
    for arguments in '-o saved' '-f recording -o saved' '-o saved.pb.gz' '-o tool' '-f json -o run.hstack'; do
        # shellcheck disable=SC2086 # several arguments
        run -2 hstack $arguments "$PID"
        shows "would destroy data of another kind"
    done
    equals "$(cksum saved saved.pb.gz tool run.hstack)" "$sums"
    hstack -o run.pb.gz "$PID"
    hstack -o run.pb.gz "$PID"
}

@test "-o writes through a dangling link and a hard link" {
    start_sleeper
    mkdir folder
    ln -s second.json folder/first.json
    ln -s ../real.json folder/second.json
    hstack -o folder/first.json "$PID"
    [[ -L folder/first.json && -L folder/second.json && $(jq .version real.json) == 1 ]]
    seq 100000 >one.json
    ln one.json two.json
    hstack -o one.json "$PID"
    [[ one.json -ef two.json && $(jq .version two.json) == 1 && -z $(find . -name '.hstack-*') ]]
}

@test "-o leaves a file its owner, for root and for a user who may only write to it" {
    needs_root
    spawn "${ORDINARY_USER[@]}" sleep 100
    eventually all_asleep "$PID"
    for name in theirs.svg theirs.hstack; do
        echo earlier >"$name"
        give_away "$name"
        chmod 640 "$name"
        hstack -o "$name" "$PID"
        equals "$(stat -c '%u %g %a' "$name")" "$NOBODY $NOBODY 640"
    done
    echo earlier >roots.json
    chmod 666 roots.json
    "${ORDINARY_USER[@]}" hstack -o roots.json "$PID"
    equals "$(stat -c '%u %a' roots.json) $(jq .version roots.json)" "0 666 1"
}

@test "a file that another user makes during the run does not get the output" {
    needs_root
    start_sleeper
    hstack -q -o late.txt "$PID" -- "${ORDINARY_USER[@]}" install -m 666 /dev/null late.txt
    equals "$(stat -c %u late.txt)" 0
}

@test "-o appends to a file that the shell has open, by any path" {
    start_sleeper
    ln -s /dev/stdout link.txt
    for name in /dev/stdout /dev/fd/1 /proc/self/fd/1 link.txt; do
        echo earlier >log
        hstack -o "$name" "$PID" >>log
        equals "$(head -n 1 log) $(grep -c ^Thread log)" 'earlier 1'
    done
}

@test "-o does not rename an earlier recording over the one that is being read" {
    start_sleeper
    hstack -o run.hstack "$PID"
    hstack -o run.hstack "$PID"
    run -2 hstack -o run.hstack run.hstack.old
    shows 'would replace the file that is being read'
}

@test "a full disk promises a readable recording only if snapshots were written" {
    start_sleeper
    run -1 bash -c "prlimit --fsize=20 hstack -n 2 -o run.hstack $PID 2>&1 | cat; exit \${PIPESTATUS[0]}"
    shows "File too large. No snapshot was saved."
}

@test "perf-script has no parenthesis where a reader would cut a name" {
    # (anonymous namespace)::outer(int)::local::operator()
    objcopy --redefine-sym spin=_ZZN12_GLOBAL__N_15outerEiEN5localclEv "$(program two_threads -O2)" app
    start ./app
    record_cpu_time run.hstack -i 5ms --method ptrace
    shows ' \{anonymous_namespace\}::outer\{int\}::local::operator\(\) \(' "$(hstack -f perf-script run.hstack)"
}

@test "--list-events takes words, and the names of perf's families" {
    needs_perf_events user
    names() { hstack --list-events -f json "$@" | jq -r '.. | .name? // empty' | xargs; }
    equals "$(names minor)" minor-faults
    equals "$(names major minor)" "$(names -e minor,major)"
    shows "cpu-clock.* page-faults" "$(names sw)"
    run -1 hstack --list-events nonesuch
    run -2 hstack --list-events 1
}

@test "hstack-fold reads each of eu-stack's forms" {
    cat >stacks.txt <<'END'
PID 7 - process
TID 7:
#0  0x00007f01     pause@@GLIBC_2.2.5 - /lib/libc.so.6
    [f87f3a]@0x7f00+0x1
    ../sysdeps/pause.c:29:10
#1  0x00005501 - 1 (anonymous namespace)::W<void (*)(int)>::operator()(int, char const*) const - /my app
    /src/my app.cc:5
#2  0x00007f02 - 1 - /lib/libstdc++.so.6
TID 8:
#0  0x00007f01 pause
#1  0x00007f02
#2  0x00005502 operator()
eu-stack: tid 8: shown max number of frames (3, use -n 0 for unlimited)
TID 9:
#0  0x00005503 in
END
    run -0 "$FOLD" --lines stacks.txt
    diff - <(echo "$output") <<'END'
[incomplete];operator();??;pause 1
in 1
libstdc++.so.6;(anonymous namespace)::W<void (*)(int)>::operator() (my app.cc:5);pause (pause.c:29) 1
END
    equals "$(sed 's/^/> /; s/$/\r/' stacks.txt | "$FOLD" --lines)" "$output"
}

@test "hstack-fold does not count the frame that gdb prints by itself" {
    frames=$'#0  0x00007f01 in pause () from /lib/libc.so.6\n#1  0x00005501 in main () at a.c:9'
    lone=${frames%$'\n'*}
    for text in "$lone"$'\n\nThread 1 (LWP 7):\n'"$frames" \
        $'Core was generated by `a\'.\n'"$lone"$'\n(gdb) bt\n'"$frames" \
        $'[Switching to thread 2 (LWP 8)]\n'"$lone"$'\n'"$frames"$'\n(gdb) up\n'"${frames#*$'\n'}"; do
        equals "$("$FOLD" <<<"$text")" "main;pause 1"
    done
    equals "$("$FOLD" <<<$'Thread 1 (LWP 7):\n'"$lone"$'\nThread 2 (LWP 8):\n'"$lone")" "pause 2"
}
