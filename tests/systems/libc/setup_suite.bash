# These tests run on this machine, as those of tests/cli do.
# shellcheck disable=SC1091
source "$(dirname "${BASH_SOURCE[0]}")/../../cli/setup_suite.bash"
