# `make test-emulated`: the hardware tests on an emulated aarch64 machine, which has a PMU.

.PHONY: test-emulated emulated-programs

EMULATED := $(BUILD)/emulated
SYSROOT := $(abspath $(EMULATED))/sysroot
GUEST_PROGRAMS := rec ana synprog fence hardware/known hardware/probed
GUEST_PACKAGES = $(sort busybox libgcc-12-dev libbpf-dev \
	$(filter %-dev,$(shell grep '^build ' tools/packages)))

# Each is KERNEL:PROCESSOR. The second processor signs return addresses.
MACHINES := 6.1:cortex-a57 6.12:max,sve=off,pauth-impdef=on

test-emulated:
	@tools/install-packages build emulated
	+@$(SUBMAKE) $(BUILD)/ana emulated-programs
	@BUILD=$(BUILD) tools/emulated/run.sh $(EMULATED) $(MACHINES)

emulated-programs: $(EMULATED)/fetched
	+PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_PATH= \
		PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
		$(MAKE) BUILD=$(EMULATED)/build CC='clang --target=aarch64-linux-gnu --sysroot=$(SYSROOT)' \
		CFLAGS='-O2 -g -mbranch-protection=pac-ret' LDFLAGS=-fuse-ld=lld \
		$(GUEST_PROGRAMS:%=$(EMULATED)/build/%)
	mkdir -p $(EMULATED)/programs
	cp $(GUEST_PROGRAMS:%=$(EMULATED)/build/%) $(EMULATED)/programs

$(EMULATED)/fetched: tools/emulated/fetch.sh tools/packages
	echo $(GUEST_PACKAGES) | cmp -s - $@ || tools/emulated/fetch.sh $(EMULATED) $(GUEST_PACKAGES)
	echo $(GUEST_PACKAGES) >$@
