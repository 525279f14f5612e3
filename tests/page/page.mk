# The tools from npm that test and lint the HTML page. Building hstack needs none of them.
PAGE_TOOLS := tests/page/node_modules

.PHONY: page-tools lint-page
test: page-tools

page-tools: $(PAGE_TOOLS)/.package-lock.json

$(PAGE_TOOLS)/.package-lock.json: tests/page/package.json tests/page/package-lock.json
	@command -v npm >/dev/null || { \
		echo 'npm is missing: the tests and linters of the HTML page need it, with Node.js 18.18 or later.' \
			'Install the packages nodejs and npm.' >&2; exit 1; }
	cd tests/page && npm ci
