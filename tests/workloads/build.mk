# The self-timing workloads, and `make demo`. They are there to be profiled, so they always have
# debug information and never a sanitizer. Plain `make` builds only synprog, which needs only gcc.

.PHONY: workloads demo

all: $(BUILD)/synprog
workloads: $(addprefix $(BUILD)/,synprog locks openmp shapes fence)
test-programs: workloads

PLUGIN := $(BUILD)/obj/tests/workloads/plugin.so
WORKLOAD_FLAGS = -I. -D_GNU_SOURCE -g -pthread -Wall -Wextra $(if $(WERROR),-Werror) $(CFLAGS)
LINK_WORKLOAD = $(WORKLOAD_FLAGS) $(LDFLAGS) -o $@ $<

$(BUILD)/synprog: $(PLUGIN)
$(BUILD)/synprog $(BUILD)/obj/tests/workloads/synprog.o: private DEFINES += -DPLUGIN_PATH='"$(PLUGIN)"'
$(BUILD)/obj/tests/workloads/synprog.o: $(PLUGIN)
$(BUILD)/openmp $(BUILD)/obj/tests/workloads/openmp.o: private DEFINES += -fopenmp

$(BUILD)/%: tests/workloads/%.c tests/workloads/timing.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(DEFINES) $(LINK_WORKLOAD)

$(BUILD)/%: tests/workloads/%.cc tests/workloads/timing.h
	@mkdir -p $(@D)
	$(call tidy,-std=c++17 $(WORKLOAD_FLAGS)) $(CXX) -std=c++17 $(LINK_WORKLOAD)

$(PLUGIN): tests/workloads/plugin.c tests/workloads/timing.h
	@mkdir -p $(@D)
	$(CC) -shared -fPIC $(LINK_WORKLOAD)

demo:
	@$(call need_packages,build optional)
	+@echo Building in $(BUILD)/ && $(SUBMAKE) all
	@mkdir -p $(BUILD)/demo
	cd $(BUILD)/demo && ../rec --overwrite -- ../synprog
	cd $(BUILD)/demo && ../ana exp.db --acct synprog.acct
