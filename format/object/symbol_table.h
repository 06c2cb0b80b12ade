/* An object's symbols, gathered from wherever it keeps them. Private to this folder. */
#pragma once

#include "format/object/internal.h"
#include "format/object/spans.h"

typedef struct {
    char *name;
    uint8_t type, binding; /* STT_ and STB_ */
    bool obsolete;         /* a version that is kept only for old programs */
    bool renamed;
} SymbolInfo;

typedef struct {
    GArray *infos; /* SymbolInfo; a span's item is an index into it */
    /* Spans: functions that state their size, other symbols in code, and all the rest. */
    GArray *functions, *labels, *variables;
    bool variables_sorted; /* only a disassembly looks them up by address */
    GArray *code_sections; /* spans */
    uint64_t *reach;       /* the highest end among the functions up to each index */
    GPtrArray *strings;
} SymbolTable;

SymbolTable *object_symbol_table(Object *object);

/* A span's symbol, whose name has no version. */
const SymbolInfo *symbol_table_info(SymbolTable *table, const Span *span);

/* Whether a programmer would sooner expect `a` than `b`, of two names for the same code. */
bool symbol_is_better(const SymbolInfo *a, const SymbolInfo *b);

/* The name of the indirect function whose implementation the code at `resolver` picks, or NULL. */
const char *symbol_table_indirect_name(SymbolTable *table, uint64_t resolver);
