# Packages and lint. `make lint FILES="rules/ collect/ring.c"` checks only those files and folders.

.PHONY: packages lint lint-files

# For a recipe that may well do without some of them.
need_packages = tools/install-packages $(1) || echo Going on without them.

packages:
	@tools/install-packages $(GROUPS)

FILES := $(LAYERS) tests tools doc .ci
lint_files = $(sort $(shell find $(FILES:%/=%) -type f))
lint_scripts = $(sort $(filter %.sh %.bash,$(lint_files)) \
	$(shell awk '/^.!.*[/ ](ba)?sh$$/ { print FILENAME } { nextfile }' $(lint_files) </dev/null))
lint_c = $(filter %.c %.h %.cc,$(lint_files))
lint_python = $(filter-out tests/%,$(filter %.py,$(lint_files)))
lint_compiled = $(filter-out $(SPECIAL_SOURCES),$(filter %.c,$(lint_files)))
run_on = $(if $(2),@echo $@ && $(1) $(2))

# clang-tidy and -Werror ride on a build of their own, which knows each file's flags and headers.
lint:
	+@$(SUBMAKE) --keep-going BUILD=$(BUILD)/lint WERROR=1 TIDY=1 lint-files

ifdef TIDY
LINTERS := lint-format lint-includes lint-shell lint-python lint-javascript
.PHONY: $(LINTERS)

lint-files: $(LINTERS) $(lint_compiled:%.c=$(BUILD)/obj/%.o)
ifneq ($(origin FILES),command line)
lint-files: all workloads
endif

$(lint_compiled:%.c=$(BUILD)/obj/%.o): .clang-tidy

lint-format:
	$(call run_on,clang-format --dry-run --Werror,$(lint_c))
lint-includes:
	$(call run_on,tools/check-includes,$(lint_c))
lint-shell:
	$(call run_on,shellcheck --external-sources,$(lint_scripts))
lint-python:
	$(call run_on,mypy --strict --no-error-summary --explicit-package-bases \
		--cache-dir $(BUILD)/mypy,$(lint_python))
lint-javascript:
	$(call run_on,npx --yes quick-lint-js@3.2.0,$(filter %.js %.mjs,$(lint_files)))
endif
