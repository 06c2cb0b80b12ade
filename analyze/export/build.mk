PACKAGES += libprotobuf-c
PPROF_MESSAGES := $(BUILD)/generated/analyze/export/pprof.pb-c
analyze_EXTRA += $(BUILD)/obj/$(PPROF_MESSAGES).o

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD)/generated $<

$(BUILD)/obj/analyze/export/pprof.o: $(PPROF_MESSAGES).h
