# The tools from npm that test and lint the HTML page. Building hstack needs none of them.
PAGE_TOOLS := tests/page/node_modules

.PHONY: page-tools lint-page format-page
test bench: page-tools
ifeq ($(FILES),)
lint: lint-page
endif

page-tools: $(PAGE_TOOLS)/.package-lock.json

$(PAGE_TOOLS)/.package-lock.json: tests/page/package.json tests/page/package-lock.json
	@command -v npm >/dev/null || { \
		echo 'npm is missing: the tests and linters of the HTML page need it, with Node.js 18.18 or later.' \
			'Install the packages nodejs and npm.' >&2; exit 1; }
	cd tests/page && npm ci

PRETTIER = $(PAGE_TOOLS)/.bin/prettier --config tests/page/prettier.json --log-level warn \
	$(wildcard src/view/page/*.js src/view/page/*.css tests/page/*.js)

lint-page: page-tools
	@$(PRETTIER) --check
	$(PAGE_TOOLS)/.bin/eslint --config tests/page/eslint.config.js --max-warnings 0 src tests
	$(PAGE_TOOLS)/.bin/tsc --project tests/page/tsconfig.json

format-page: page-tools
	@$(PRETTIER) --write

test-build: $(BUILD)/scene

$(BUILD)/scene: $(BUILD)/objects/tests/page/scene.o $(BUILD)/libhstack.a
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed $^ $(LIBRARIES) -o $@
