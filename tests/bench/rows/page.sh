# How long the page of a million samples takes to open in Chromium.
# shellcheck shell=bash
# shellcheck source=../helpers.bash
source "$BENCH/helpers.bash"

generate-recording 1000000 >page.hstack 2>>messages.log
hstack -o page.html page.hstack
for tab in summary flame; do
    row "page of 1,000,000 samples opens at its $tab, ms" "$(node "$ROOT/tests/page/open_time.js" page.html "$tab")" \
        3000 "3 s" 1
done
