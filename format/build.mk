$(BUILD)/obj/format/store.o: format/schema.sql
$(BUILD)/obj/format/history.o: format/history.sql
