# The page's scripts share one scope, and main.js, which starts the others, comes last.
PAGE := analyze/html/page
PAGE_SCRIPT := $(BUILD)/generated/$(PAGE).js

$(PAGE_SCRIPT): $(filter-out %/main.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js
	@mkdir -p $(@D)
	cat $^ >$@

$(BUILD)/obj/analyze/html/html.o: $(PAGE)/page.html $(PAGE)/page.css $(PAGE_SCRIPT)
$(BUILD)/obj/analyze/html/html.o: DEFINES += -DPAGE_SCRIPT='"$(PAGE_SCRIPT)"'
