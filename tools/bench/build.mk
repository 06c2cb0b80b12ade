# `make bench`; doc/developing.md describes the variables.

.PHONY: bench

BENCH_PROGRAMS := tools/bench/programs
TEMPLATE_UNITS := $(patsubst %,$(BUILD)/bench/templates-%.o,0 1 2 3)

bench:
	@$(call need_packages,build bench)
	+@$(SUBMAKE) all $(BUILD)/bench/ticks $(BUILD)/bench/threads
	@set -f; python3 -m tools.bench $(FILTER) --build $(BUILD) $(PYTHON:%=--python %) \
		$(SCALE:%=--scale %) $(REPEATS:%=--repeats %) $(LIMIT:%=--limit %)

$(BUILD)/bench/%: $(BENCH_PROGRAMS)/%.c
	@mkdir -p $(@D)
	$(CC) $(LINK_WORKLOAD)

$(TEMPLATE_UNITS): $(BUILD)/bench/templates-%.o: $(BENCH_PROGRAMS)/templates.cc
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -O2 -g -DUNIT=$* -DINSTANCES=16 -c -o $@ $<

$(BUILD)/bench/templates: $(TEMPLATE_UNITS)
	$(CXX) -o $@ $^

$(BUILD)/bench/words: $(BENCH_PROGRAMS)/words.rs
	@mkdir -p $(@D)
	rustc --edition 2021 -O -g -o $@ $<
