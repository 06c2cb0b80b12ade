# Each tests/unit/*_test.c and tests/e2e/*_test.c is one cmocka program, run from the top folder.

TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(call find,tests/unit tests/e2e,*_test.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))

$(BUILD)/obj/tests/%.o: DEFINES += -DBUILD_DIR='"$(BUILD)"'

$(BUILD)/libsupport.a: $(TEST_SUPPORT)

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/%_test.o $(BUILD)/libsupport.a $(LAYERS:%=$(BUILD)/lib%.a)
	@mkdir -p $(@D)
	$(LINK) -lcmocka
