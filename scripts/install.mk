# Installing, and the two ways to carry hstack to another machine.
.PHONY: install uninstall dist deb

INSTALLED := bin/hstack bin/hstack-fold share/man/man1/hstack.1 share/bash-completion/completions/hstack
ZSH_COMPLETIONS ?= share/zsh/site-functions
RELEASE := hstack-$(VERSION)

install: all
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(BUILD)/hstack scripts/hstack-fold
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" docs/hstack.1
	install -D -m 644 scripts/completion/hstack.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/hstack"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/$(ZSH_COMPLETIONS)" scripts/completion/_hstack
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/doc/hstack" $(filter-out %.1,$(wildcard docs/*))

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf $(INSTALLED) $(ZSH_COMPLETIONS)/_hstack share/doc/hstack

dist:
	@mkdir -p $(BUILD)
	tar --exclude node_modules --exclude __pycache__ --sort name --owner 0 --group 0 --transform 's,^,$(RELEASE)/,S' \
		-czf $(BUILD)/$(RELEASE).tar.gz .ci .clang-format .clang-tidy *.md Makefile docs include scripts src tests

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/hstack PREFIX=/usr ZSH_COMPLETIONS=share/zsh/vendor-completions
	scripts/pack-deb $(BUILD)/deb $(VERSION) $(BUILD)
