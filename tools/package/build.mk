# `make install`, `uninstall`, `deb` and `man`. SoX has a rec too; REC=NAME gives ours another name.

.PHONY: install uninstall deb man

PREFIX ?= /usr/local
REC := rec
ROOT = $(DESTDIR)$(PREFIX)
SHARE = $(ROOT)/share
COMPLETIONS = $(SHARE)/bash-completion/completions

# A shell test of whether a file is one of our programs.
is_ours = grep -qs recana-error $(1)

$(BUILD)/man/%.1: doc/%.1 $(BUILD)/% tools/package/options.awk
	@mkdir -p $(@D)
	$(BUILD)/$* --help | awk -f tools/package/options.awk - $< >$@

# Brings the options in doc/*.1 up to date with --help. An installed page always is.
man: $(BUILD)/man/rec.1 $(BUILD)/man/ana.1
	cp $^ doc/

install: all $(BUILD)/man/rec.1 $(BUILD)/man/ana.1
	@test ! -e "$(ROOT)/bin/$(REC)" || $(call is_ours,"$(ROOT)/bin/$(REC)") || { \
		echo "$(ROOT)/bin/$(REC) is another program (SoX has a rec), so nothing was installed."; \
		echo "Choose another PREFIX, or another name: make install REC=recana-rec"; exit 1; } >&2
	install -D $(BUILD)/rec "$(ROOT)/bin/$(REC)"
	install -D -t "$(ROOT)/bin" $(BUILD)/ana $(BUILD)/synprog
	install -D -m 644 -t "$(ROOT)/include" $(call find,collect,recana.h)
	install -D -m 644 $(BUILD)/man/rec.1 "$(SHARE)/man/man1/$(REC).1"
	install -D -m 644 $(BUILD)/man/ana.1 "$(SHARE)/man/man1/ana.1"
	install -D -m 644 tools/package/completion.bash "$(COMPLETIONS)/ana"
	sed '/^complete /s/ rec$$/ $(REC)/' tools/package/completion.bash | \
		install -m 644 /dev/stdin "$(COMPLETIONS)/$(REC)"
	install -D -m 644 -t "$(SHARE)/recana/rules" $(wildcard rules/*.rules rules/*.txt)
	install -D -m 644 -t "$(SHARE)/doc/recana" README.md LICENSE
	install -D -m 644 -t "$(SHARE)/doc/recana/doc" $(wildcard doc/*.md doc/*.png)
	$(call install_folder,tools/clickhouse,$(SHARE)/recana/clickhouse)
	$(call install_folder,$(BUILD)/libexec,$(ROOT)/libexec/recana)
	@test -n "$(DESTDIR)" || (IFS=:; for folder in $$PATH; do \
		test ! -x "$$folder/$(REC)" || $(call is_ours,"$$folder/$(REC)") || echo >&2 \
		"Note: $$folder/$(REC) is another program, and the first in PATH hides the other." \
		"To keep both: make uninstall; make install REC=recana-rec"; done)

install_folder = $(if $(wildcard $(1)),rm -rf "$(2)" && install -d "$(2)" && \
	cp -PR $(1)/. "$(2)" && chmod -R a+rX "$(2)")

uninstall:
	if $(call is_ours,"$(ROOT)/bin/$(REC)"); then \
		rm -f "$(ROOT)/bin/$(REC)" "$(SHARE)/man/man1/$(REC).1" "$(COMPLETIONS)/$(REC)"; fi
	rm -f "$(ROOT)/bin/ana" "$(ROOT)/bin/synprog" "$(ROOT)/include/recana.h" \
		"$(SHARE)/man/man1/ana.1" "$(COMPLETIONS)/ana"
	rm -rf "$(ROOT)/libexec/recana" "$(SHARE)/recana" "$(SHARE)/doc/recana"

deb:
	rm -rf $(BUILD)/deb
	+@$(SUBMAKE) install DESTDIR=$(BUILD)/deb/debian/recana PREFIX=/usr
	tools/package/make-deb $(BUILD)/deb $(VERSION)
