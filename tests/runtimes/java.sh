# Runs Java's tests with each JDK, or with those of $JAVA_VERSIONS.
# shellcheck shell=bash

# Some tests run Java as an ordinary user, who may not be able to enter the build's folder.
ENVIRONMENTS=${JAVA_ENVIRONMENTS:-${TMPDIR:-/tmp}/hstack-jdks-$EUID}
[[ -O $ENVIRONMENTS ]] || mkdir -m 755 "$ENVIRONMENTS"

status=0
# Java 10 is left out, as its javac and javap crash at random.
for version in ${JAVA_VERSIONS:-8 9 11 17 20 21 22 23 24 25}; do
    export JDK=$ENVIRONMENTS/jdk$version
    # Its dependencies are for windows and fonts.
    [[ -d $JDK ]] || micromamba create -qy -p "$JDK" -c conda-forge --no-deps "openjdk=$version"
    echo "# Java $version"
    PATH=$JDK/bin:$PATH bats --tap --setup-suite-file "$ROOT/tests/cli/setup_suite.bash" \
        "$ROOT/tests/cli/java.bats" "$ROOT/tests/runtimes/java.bats" || status=1
done
exit "$status"
