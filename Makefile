# Builds rec, ana and synprog into $(BUILD). Every C file of a layer is found by wildcard. A folder
# that needs more than that (generated code, another compiler, targets of its own) has a build.mk.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

PACKAGES := glib-2.0 sqlite3 libdw libelf jansson zlib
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

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/rec $(BUILD)/ana

include $(call find,$(LAYERS) tests tools doc,build.mk)

PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
PACKAGE_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES))
SOURCE_FLAGS = -std=gnu11 -I. -I$(BUILD)/generated $(DEFINES) $(PACKAGE_CFLAGS) $(WARNINGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(SANITIZERS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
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
