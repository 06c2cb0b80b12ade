# The programs that record.sh runs.

HARDWARE_PROGRAMS := $(BUILD)/hardware/known $(BUILD)/hardware/probed
test-programs: $(HARDWARE_PROGRAMS)

$(BUILD)/hardware/known: tests/programs/known.c
$(BUILD)/hardware/probed: tests/programs/probed.c
$(HARDWARE_PROGRAMS):
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -O2 -g -pthread $(LDFLAGS) -o $@ $<
