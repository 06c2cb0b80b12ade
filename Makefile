# Builds rec, ana and synprog into $(BUILD). Every C file of a layer is found by wildcard. A folder
# that needs more than that (generated code, another compiler, targets of its own) has a build.mk.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

PACKAGES := glib-2.0 sqlite3 libdw libelf jansson
LIBRARIES := -lpfm -liberty -lm
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
DEFINES := -D_GNU_SOURCE -DRECANA_VERSION='"$(VERSION)"'

# Sources that a build.mk compiles in its own way, and objects that it adds to a layer.
SPECIAL_SOURCES :=
format_EXTRA :=
collect_EXTRA :=
analyze_EXTRA :=

LAYERS := collect analyze rules format
find = $(sort $(shell find $(1) -name '$(2)'))

# A quiet build in another configuration, on every CPU unless the caller has chosen a number.
SUBMAKE = $(MAKE) --no-print-directory --silent $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# Under `make lint`, a recipe that compiles a source with these flags runs clang-tidy on it first.
# Unused variables are left to gcc, which knows that one with a cleanup function is used.
tidy = $(if $(and $(TIDY),$(filter-out $(BUILD)/%,$<)),\
	clang-tidy --quiet $< -- $(1) -Wno-unused-variable -fno-caret-diagnostics &&)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/rec $(BUILD)/ana

include $(call find,$(LAYERS) tests tools doc,build.mk)

# Asked once, and only by a recipe that compiles, so that `make demo` starts on a bare machine.
ask_packages = $(shell $(PKG_CONFIG) $(1) $(PACKAGES))$(if $(filter-out 0,$(.SHELLSTATUS)),\
	$(error A library is missing; tools/packages lists them, and `make demo` installs them))
once = $(eval $(1) := $$(2))$(2)
PACKAGE_CFLAGS = $(call once,PACKAGE_CFLAGS,$(patsubst -I%,-isystem %,$(call ask_packages,--cflags)))
PACKAGE_LIBS = $(call once,PACKAGE_LIBS,$(call ask_packages,--libs))
SOURCE_FLAGS = -std=gnu11 -I. -I$(BUILD)/generated $(DEFINES) $(PACKAGE_CFLAGS) $(WARNINGS)
COMPILE = $(call tidy,$(SOURCE_FLAGS) $(CPPFLAGS)) \
	$(CC) $(SOURCE_FLAGS) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed -o $@ \
	$(filter %.o %.a,$^) $(LIBRARIES) $(PACKAGE_LIBS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,\
	$(filter-out %/main.c $(SPECIAL_SOURCES),$(call find,$(1),*.c))) $($(1)_EXTRA)
$(foreach layer,$(LAYERS),$(eval $(BUILD)/lib$(layer).a: $(call objects,$(layer))))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/lib%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/rec: $(BUILD)/obj/collect/main.o $(BUILD)/libcollect.a $(BUILD)/libformat.a
	$(LINK)

$(BUILD)/ana: $(BUILD)/obj/analyze/main.o $(BUILD)/libanalyze.a $(BUILD)/librules.a \
		$(BUILD)/libformat.a
	$(LINK)

clean:
	rm -rf $(BUILD)

-include $(if $(wildcard $(BUILD)/obj),$(call find,$(BUILD)/obj,*.d))
