# The BPF counters need clang and libbpf. Without either, absent.c takes the place of this folder.

CLANG ?= clang
HAVE_BPF := $(shell command -v $(CLANG) >/dev/null && $(PKG_CONFIG) 'libbpf >= 1.0' 2>/dev/null && echo 1)
BPF_PROGRAM := $(BUILD)/generated/sums.bpf.o

ifeq ($(HAVE_BPF),1)
PACKAGES += libbpf
SPECIAL_SOURCES += collect/count/bpf/absent.c collect/count/bpf/sums.bpf.c
else
SPECIAL_SOURCES += $(filter-out %/absent.c,$(wildcard collect/count/bpf/*.c))
endif

# The program suits any kernel and any little-endian machine, so the build machine's headers serve.
BPF_FLAGS = -target bpfel -mcpu=v3 -std=gnu11 -O2 -g -I. $(WARNINGS) -Wno-missing-prototypes \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu $(shell $(PKG_CONFIG) --cflags libbpf)

$(BPF_PROGRAM): collect/count/bpf/sums.bpf.c collect/count/bpf/shared.h collect/count/reading.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<

$(BUILD)/obj/collect/count/bpf/sums.o: $(BPF_PROGRAM)
$(BUILD)/obj/collect/count/bpf/sums.o: DEFINES += -DBPF_PROGRAM='"$(BPF_PROGRAM)"'
