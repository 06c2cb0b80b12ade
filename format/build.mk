$(BUILD)/obj/format/store.o: format/schema.sql
