# `make nightly`; doc/nightly.md describes the variables.

.PHONY: nightly

nightly:
	+@$(SUBMAKE) all
	@set -f; python3 -m tools.nightly $(FILTER) --build $(BUILD) --out $(or $(OUT),$(BUILD)/nightly) \
		$(HISTORY:%=--history %) $(LIMIT:%=--limit %) $(if $(QUIET),--quiet) \
		--matrix tools/nightly/matrix.txt $(MATRIX)
