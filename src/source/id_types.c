/* Joins what the files declare about a column with what its cells show. */
#include "source/id_types.h"

#include "formats/arrow/arrow_field.h"
#include "source/source.h"

enum { SET_BITS = 32, ROWS_PER_CHECK = 4096 };

static farout_status unite_ranks(struct comm *comm, unsigned *set, farout_error *error)
{
    int64_t members[SET_BITS];
    for (size_t i = 0; i < SET_BITS; i++)
        members[i] = *set >> i & 1;
    FAROUT_TRY(farout_comm_reduce(comm, REDUCE_MAX, members, SET_BITS, error));
    for (size_t i = 0; i < SET_BITS; i++)
        *set |= (unsigned)members[i] << i;
    return FAROUT_OK;
}

/* A fraction is text if its file has another decimal mark than the one that will be assumed. */
static unsigned set_of_cell(struct text text, enum notation own, enum notation assumed)
{
    double value;
    enum cell_kind kind = farout_cell_parse(text, own, &value);
    if (kind == CELL_MISSING)
        return isnan(farout_cell_infinity(text)) ? 0 : 1U << VALUE_FLOAT64;
    enum value_type type = kind == CELL_WORD ? VALUE_TEXT : farout_type_of_text(text, value);
    if (type == VALUE_FLOAT64 && (own == NOTATION_COMMA) != (assumed == NOTATION_COMMA))
        type = VALUE_TEXT;
    return type_set_of(type, value);
}

static farout_status add_cells(struct source *source, size_t column, enum notation assumed,
                               unsigned *set, farout_error *error)
{
    for (int64_t i = 0; i < source->positions && !(*set & 1U << VALUE_TEXT); i++) {
        struct text text;
        if (i % ROWS_PER_CHECK == 0)
            FAROUT_TRY(farout_monitor_check(source->job->monitor, error));
        FAROUT_TRY(farout_source_text(source, source->origin + i, column, &text, error));
        *set |= set_of_cell(text, farout_source_notation(source, i, column), assumed);
    }
    return unite_ranks(source->comm, set, error);
}

static bool is_declared(unsigned set)
{
    bool one_type = (set & (set - 1)) == 0;
    return one_type && set != SEEN_UNDECLARED;
}

farout_status farout_id_type(struct source *source, size_t column, struct id_type *type,
                             farout_error *error)
{
    const struct source_column *own = &source->columns[column];
    unsigned set = own->seen_types;
    FAROUT_TRY(unite_ranks(source->comm, &set, error));
    *type = (struct id_type){.notation = farout_source_notation(source, 0, column)};
    bool is_stored_text = source->store && has_text(own);
    const char *format =
        own->format ? own->format : farout_arrow_format_of(is_stored_text ? VALUE_TEXT : own->type);
    if (!is_declared(set)) {
        FAROUT_TRY(add_cells(source, column, type->notation, &set, error));
        format = farout_arrow_format_of(farout_type_holding(set));
    }
    if (strcmp(format, "u") != 0 && strlen(format) < sizeof type->format)
        memcpy(type->format, format, strlen(format) + 1);
    return FAROUT_OK;
}
