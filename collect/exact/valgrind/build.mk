# The Valgrind tool behind rec --exact. It is built if Valgrind's development files are there for
# the compiler's architecture. It has no C library, and takes neither CFLAGS nor the sanitizers.

EXACT_SOURCES := $(wildcard collect/exact/valgrind/*.c)
SPECIAL_SOURCES += $(EXACT_SOURCES)

valgrind = $(shell $(PKG_CONFIG) --variable=$(1) valgrind 2>/dev/null)
EXACT_ARCH := $(filter $(call valgrind,arch),\
	$(subst x86_64,amd64,$(subst aarch64,arm64,$(subst -, ,$(shell $(CC) -dumpmachine 2>&1)))))

ifneq ($(EXACT_ARCH),)
all: $(BUILD)/libexec/recana-exact
$(BUILD)/rec: | $(BUILD)/libexec/recana-exact

EXACT_FLAGS = -std=gnu11 -O2 -g -I. -isystem $(call valgrind,includedir) $(DEFINES) $(WARNINGS) \
	-Wno-unused-parameter -DVGA_$(EXACT_ARCH) -DVGO_linux -DVGP_$(EXACT_ARCH)_linux \
	-DVGPV_$(EXACT_ARCH)_linux_vanilla -fno-stack-protector -fno-strict-aliasing -fno-builtin \
	-fno-pie -U_FORTIFY_SOURCE

$(BUILD)/obj/collect/exact/valgrind/%.o: collect/exact/valgrind/%.c
	@mkdir -p $(@D)
	$(call tidy,$(EXACT_FLAGS)) $(CC) $(EXACT_FLAGS) -MMD -MP -c -o $@ $<

# main.c says why three of the core's functions are wrapped.
$(BUILD)/libexec/recana-exact: $(EXACT_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(CC) -static -no-pie -nodefaultlibs -nostartfiles -u _start -o $@ $^ \
		-Wl,-Ttext-segment=$(call valgrind,valt_load_address) \
		-Wl,--wrap=vgPlain_getenv,--wrap=vgPlain_env_setenv,--wrap=vgPlain_di_notify_mmap \
		$(shell $(PKG_CONFIG) --libs valgrind) \
		$(wildcard $(call valgrind,libdir)/valgrind/libgcc-sup-$(EXACT_ARCH)-linux.a)
endif
