$(BUILD)/obj/format/writer.o: format/schema.sql
