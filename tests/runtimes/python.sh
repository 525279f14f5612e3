# Runs Python's tests with each version, or with those of $PYTHON_VERSIONS. A "t" means free-threaded.
# shellcheck shell=bash

# Some tests run Python as an ordinary user, who may not be able to enter the build's folder.
ENVIRONMENTS=${PYTHON_ENVIRONMENTS:-${TMPDIR:-/tmp}/hstack-pythons-$EUID}
[[ -O $ENVIRONMENTS ]] || mkdir -m 755 "$ENVIRONMENTS"

install_environment() {
    [[ -d $ENVIRONMENTS/$1 ]] || micromamba create -qy -p "$ENVIRONMENTS/$1" -c conda-forge "${@:2}"
}

install_environment peers py-spy
export PY_SPY=$ENVIRONMENTS/peers/bin/py-spy
status=0
for version in ${PYTHON_VERSIONS:-3.8 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15}; do
    packages=("python=${version%t}")
    [[ $version != *t ]] || packages+=(python-freethreading)
    install_environment "$version" "${packages[@]}" numpy greenlet ||
        install_environment "$version" "${packages[@]}"
    echo "# Python $version"
    export PYTHON=$ENVIRONMENTS/$version/bin/python
    STEPS=20000 bats --tap "$ROOT/tests/cli/python.bats" || status=1
    bats --tap --setup-suite-file "$ROOT/tests/cli/setup_suite.bash" "$ROOT/tests/runtimes/python.bats" || status=1
done
exit "$status"
