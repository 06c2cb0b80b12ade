# `make test` and `make fuzz`. FILTER="word..." picks the tests whose path holds one of the words.
# Tests run from the top folder. What a test needs built is a prerequisite of `test-programs`.

.PHONY: test test-programs fuzz fuzz-run

chosen = $(sort $(if $(FILTER),\
	$(foreach path,$(1),$(foreach word,$(FILTER),$(if $(findstring $(word),$(path)),$(path)))),$(1)))

CMOCKA_TESTS := $(basename $(call chosen,$(wildcard tests/unit/*_test.c tests/e2e/*_test.c)))
SCRIPT_TESTS := $(call chosen,$(wildcard tests/scripts/*_test.sh tests/scripts/*_test.py))
FUZZ_TARGETS := $(basename $(call chosen,$(wildcard tests/fuzz/*_fuzz.c)))
LAYER_ARCHIVES := $(LAYERS:%=$(BUILD)/lib%.a)

# Each pass is a build folder. `make test PASSES=plain` leaves out the sanitizers.
PASSES := plain sanitized
tests_plain = $(CMOCKA_TESTS:%=$(BUILD)/%) $(SCRIPT_TESTS)
tests_sanitized = $(CMOCKA_TESTS:%=$(BUILD)/sanitized/%)
build_plain = $(SUBMAKE) test-programs
build_sanitized = $(SUBMAKE) test-programs BUILD=$(BUILD)/sanitized SANITIZE=1 CFLAGS='-O1 -g'

test:
	@$(call need_packages,build test)
	+@$(foreach pass,$(PASSES),$(build_$(pass)) &&) true
	@BUILD=$(BUILD) python3 -m tools.run_tests $(foreach pass,$(PASSES),$(tests_$(pass)))

test-programs: all $(CMOCKA_TESTS:%=$(BUILD)/%)

$(BUILD)/obj/tests/%.o: DEFINES += -DBUILD_DIR='"$(BUILD)"'
# The functions of a program that is there to be profiled are global, so that they keep their names.
$(BUILD)/obj/tests/programs/%.o: WARNINGS += -Wno-missing-prototypes -fopenmp

$(BUILD)/libsupport.a: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/%_test.o $(BUILD)/libsupport.a $(LAYER_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -lcmocka

# Beside NAME_fuzz.c, a folder NAME holds seeds and NAME.dict a dictionary; both are optional.
FUZZ_SECONDS := 10
FUZZ_SEED := 1

fuzz:
	+@$(SUBMAKE) fuzz-run BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'

fuzz-run: $(FUZZ_TARGETS:%=$(BUILD)/%.run)

$(BUILD)/tests/%_fuzz: $(BUILD)/obj/tests/%_fuzz.o $(LAYER_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer

$(BUILD)/tests/%_fuzz.run: $(BUILD)/tests/%_fuzz
	@mkdir -p $<.corpus
	@$< -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -timeout=30 -artifact_prefix=$<- \
		$(addprefix -dict=,$(wildcard tests/$*.dict)) $<.corpus $(wildcard tests/$*/) \
		>$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "tests/$*_fuzz: $$(tail -n 1 $<.log)"
