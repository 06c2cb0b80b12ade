# The object fuzzer starts from small libraries, which are compiled so that no binary is checked in.

OBJECT_SEED_FLAGS_dwarf4 := -gdwarf-4 -fno-asynchronous-unwind-tables
OBJECT_SEED_FLAGS_dwarf5 := -gdwarf-5
OBJECT_SEED_FLAGS_packed := -g -gz

$(BUILD)/tests/fuzz/object_fuzz.run: \
	$(addprefix $(BUILD)/tests/fuzz/object_fuzz.corpus/seed-,dwarf4 dwarf5 packed)

$(BUILD)/tests/fuzz/object_fuzz.corpus/seed-%: tests/programs/object_seed.cc
	@mkdir -p $(@D)
	$(CXX) -O2 $(OBJECT_SEED_FLAGS_$*) -shared -fPIC -nostdlib -e entry \
		-Wl,-z,noseparate-code,-z,norelro -o $@ $<
