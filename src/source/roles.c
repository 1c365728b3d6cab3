/* Names columns, and resolves the lists of them that options hold. */
#include "source/columns.h"

#include "base/numbers.h"
#include "base/text/number.h"
#include "base/text/utf8.h"
#include "job/settings/columns.h"
#include "source/formula/computed.h"
#include "source/quotes.h"

#include <stdlib.h>

#define NOT_FOUND SIZE_MAX

enum { NAMES_SHOWN = 12 };

/* ---- Names ---- */

static farout_status set_name(struct source *source, size_t index, struct text name,
                              farout_error *error)
{
    char number[24];
    struct source_column *column = &source->columns[index];
    column->named = name.length > 0;
    if (!column->named)
        name = (struct text){number, (size_t)snprintf(number, sizeof number, "%zu", index)};
    free(column->name);
    column->name = farout_text_copy(name);
    return column->name ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

/* Names are separated by commas or by line ends. */
static farout_status set_names(struct source *source, struct text list, bool spare_column,
                               farout_error *error)
{
    size_t count = 0;
    list = farout_text_trim(list);
    for (size_t start = 0, end = 0; end <= list.length; end++) {
        if (end < list.length && list.bytes[end] != ',' && list.bytes[end] != '\n')
            continue;
        struct text name = farout_text_trim((struct text){list.bytes + start, end - start});
        if (count < source->column_count)
            FAROUT_TRY(set_name(source, count, name, error));
        count++;
        start = end + 1;
    }
    if (count != source->column_count && count + spare_column != source->column_count)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--names gives %zu names, but %s has %zu columns", count,
                           source->first_file, source->column_count);
    return FAROUT_OK;
}

static farout_status peek_names(struct stream *stream, struct text *names, farout_error *error)
{
    FAROUT_TRY(farout_stream_decode_text(stream, error));
    for (size_t size = 4 * KIB; size <= MAX_HEADER_BYTES; size *= 2) {
        FAROUT_TRY(farout_stream_peek(stream, size, &names->bytes, &names->length, error));
        if (names->length < size)
            return FAROUT_OK;
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: the names exceed the limit of %zu MiB",
                       farout_stream_name(stream), MAX_HEADER_BYTES / MIB);
}

static farout_status rename_columns(struct source *source, bool spare_column, farout_error *error)
{
    const char *option = source->job->columns->names;
    struct text names = text_of(option);
    if (*option != '@')
        return set_names(source, names, spare_column, error);
    struct stream *stream;
    FAROUT_TRY(farout_stream_open(option + 1, source->job, &stream, error));
    farout_status status = peek_names(stream, &names, error);
    if (status == FAROUT_OK)
        status = set_names(source, names, spare_column, error);
    farout_stream_close(stream);
    return status;
}

/* --names is for the original files. Of two tables, a store keeps the names that it has, and the
 * second has them from the first unless that is a store. */
static bool takes_names(const struct source *source)
{
    const struct source *model = source->model.source;
    if (!source->job->columns->names || (source->store && source->job->reference))
        return false;
    return !model || model->store;
}

farout_status farout_columns_adopt(struct source *source, const struct reader *reader,
                                   farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->columns, reader->column_count, error));
    source->column_count = source->file_columns = reader->column_count;
    source->is_matrix = !reader->guessed;
    for (size_t i = 0; i < reader->column_count; i++) {
        const struct column *column = &reader->columns[i];
        source->columns[i].type = column->type;
        source->columns[i].guessed = reader->guessed;
        source->columns[i].unit = column->unit;
        source->columns[i].key_rule = source->job->first_keys ? KEYS_FIRST
                                      : column->type == VALUE_TEXT && !reader->guessed
                                          ? KEYS_BY_TEXT
                                          : KEYS_BY_VALUE;
        source->columns[i].roles = column->is_index ? ROLE_INDEX : 0;
        source->is_matrix &= !column->name;
        /* farout 0.1 used an index that has a name, and left out one that has none. */
        if (source->job->first_defaults && column->is_index && column->name &&
            strstr(column->name, "__index_level_"))
            source->columns[i].roles = ROLE_ROW_LABELS;
        FAROUT_TRY(set_name(source, i, text_of(column->name ? column->name : ""), error));
    }
    if (takes_names(source))
        FAROUT_TRY(rename_columns(source, reader->spare_column, error));
    struct source_column *first = source->columns;
    if (reader->guessed && source->column_count > 1 && !first->named && first[1].named)
        first->roles = ROLE_ROW_LABELS;
    return FAROUT_OK;
}

void farout_column_spell(const struct source_column *column, double value,
                         char text[NUMBER_TEXT_SIZE])
{
    float single = (float)value;
    struct numbers number = {&value, 0, VALUE_FLOAT64, false};
    if (column->type == VALUE_FLOAT32 && single == value)
        number = (struct numbers){&single, 0, VALUE_FLOAT32, false};
    farout_numbers_format(number, 0, text);
}

/* ---- Lists ---- */

/* One option's list being resolved. */
struct choice {
    struct source *source;
    const char *option;
    unsigned role;
    farout_error *error;
};

static void mark(const struct choice *choice, size_t index)
{
    struct source *source = choice->source;
    if (choice->role == ROLE_ID && !(source->columns[index].roles & ROLE_ID))
        source->ids[source->id_count++] = index;
    source->columns[index].roles |= choice->role;
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

bool farout_name_starts_with(const char *name, struct text text, bool any_case)
{
    for (size_t i = 0; i < text.length; i++)
        if (name[i] != text.bytes[i] && !(any_case && lower(name[i]) == lower(text.bytes[i])))
            return false;
    return true;
}

/* Whether `item` is the name, or the name of the vector that this is an element of. */
static bool names_column(struct text item, const char *name, bool any_case)
{
    if (!farout_name_starts_with(name, item, any_case))
        return false;
    const char *rest = name + item.length;
    return !*rest || (*rest == '[' && rest[1] >= '0' && rest[1] <= '9');
}

static farout_status mark_named(const struct choice *choice, struct text item, bool *found)
{
    const struct source *source = choice->source;
    *found = false;
    for (int any_case = 0; any_case <= 1 && !*found; any_case++) {
        size_t whole = NOT_FOUND;
        for (size_t i = 0; i < source->column_count; i++) {
            const char *name = source->columns[i].name;
            if (!source->columns[i].named || !names_column(item, name, any_case))
                continue;
            if (!name[item.length] && whole != NOT_FOUND)
                return FAROUT_FAIL(choice->error, FAROUT_ERROR_USAGE,
                                   "%s: columns %zu and %zu of %s are both named '%s'; give the "
                                   "number of the one you mean",
                                   choice->option, whole, i, source->first_file, name);
            whole = name[item.length] ? whole : i;
            mark(choice, i);
            *found = true;
        }
    }
    return FAROUT_OK;
}

static bool take_number(struct text *text, size_t *number)
{
    size_t digits = 0, value = 0;
    for (; digits < text->length && text->bytes[digits] >= '0' && text->bytes[digits] <= '9';
         digits++)
        value = min_size(value * 10 + (size_t)(text->bytes[digits] - '0'), 2 * MAX_COLUMNS);
    *text = (struct text){text->bytes + digits, text->length - digits};
    *number = digits > 0 ? value : *number;
    return digits > 0;
}

/* 3, 2-21, or 2- for all the rest. */
static bool parse_range(struct text item, size_t count, size_t *first, size_t *last)
{
    if (!take_number(&item, first))
        return false;
    *last = *first;
    if (item.length > 0 && *item.bytes == '-') {
        item = (struct text){item.bytes + 1, item.length - 1};
        *last = count - 1;
        take_number(&item, last);
    }
    return item.length == 0;
}

farout_error farout_columns_lack(const struct source *source, struct text name)
{
    farout_error lack;
    char known[512] = "";
    for (size_t i = 0; i < min_size(source->column_count, NAMES_SHOWN); i++) {
        size_t used = strlen(known);
        if (source->columns[i].named)
            snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : ": ",
                     farout_excerpt(text_of(source->columns[i].name)).text);
    }
    const char *more = source->column_count > NAMES_SHOWN ? ", ..." : "";
    farout_describe(&lack, 0, "%s has no column '%s'; its columns are 0 to %zu%s%s",
                    source->first_file, farout_excerpt(name).text, source->column_count - 1, known,
                    *known ? more : " and have no names (see --header and --names)");
    return lack;
}

static farout_status mark_list(const struct choice *choice, const char *list)
{
    bool found = false;
    if (list && strchr(list, ','))
        FAROUT_TRY(mark_named(choice, text_of(list), &found));
    if (found) /* one name that has a comma in it */
        return FAROUT_OK;
    while (list) {
        struct text item = farout_list_next(&list);
        FAROUT_TRY(mark_named(choice, item, &found));
        if (found)
            continue;
        size_t count = choice->source->column_count, first = 0, last = 0;
        if (!parse_range(item, count, &first, &last) || first > last || last >= count)
            return FAROUT_FAIL(choice->error, FAROUT_ERROR_USAGE, "%s: %s", choice->option,
                               farout_columns_lack(choice->source, item).message);
        for (size_t i = first; i <= last; i++)
            mark(choice, i);
    }
    return FAROUT_OK;
}

/* A column that was left out of a store for its meaning is shown unless the options leave it out.
 */
static farout_status settle_stored_meaning(const struct source *source,
                                           struct source_column *column, farout_error *error)
{
    if (column->roles & ROLE_CHOSEN && !(column->roles & ROLES_UNUSED))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s was prepared without the values of column %s, which is no "
                           "measurement; prepare it again with that column in --columns",
                           source->first_file, column->name);
    if (source->job->columns->columns || column->roles & (ROLE_UNWANTED | ROLE_ID | ROLE_LABEL))
        column->meaning = MEANING_NONE;
    return FAROUT_OK;
}

/* A store's ids are shown unless --id picks among them, and its categories stay categories. */
static farout_status settle_stored(struct source *source, size_t index, farout_error *error)
{
    const struct column_settings *settings = source->job->columns;
    struct source_column *column = &source->columns[index];
    bool id = column->roles & ROLE_STORED_ID;
    if (id ? column->roles & ROLE_CATEGORICAL : column->roles & (ROLE_ID | ROLE_LABEL))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s was not prepared with column %s in %s; prepare it again that way",
                           source->first_file, column->name, id ? "--categorical" : "--id");
    if (column->meaning)
        FAROUT_TRY(settle_stored_meaning(source, column, error));
    else if (id && !settings->id && !(column->roles & (ROLE_LABEL | ROLE_QUOTED)))
        mark(&(struct choice){.source = source, .role = ROLE_ID}, index);
    if (id)
        column->roles |= ROLE_EXCLUDED;
    if (column->roles & ROLE_STORED_CATEGORY && (!settings->columns || column->roles & ROLE_CHOSEN))
        column->roles |= ROLE_CATEGORICAL;
    return FAROUT_OK;
}

static farout_status settle(struct source *source, struct source_column *column,
                            farout_error *error)
{
    bool categorical = column->roles & ROLE_CATEGORICAL;
    if (column->roles & (ROLE_CHOSEN | ROLE_CATEGORICAL))
        column->roles &= ~(unsigned)ROLE_ROW_LABELS;
    else if (source->job->columns->columns)
        column->roles |= ROLE_EXCLUDED;

    bool used = !(column->roles & ROLES_UNUSED), chosen = used && (column->roles & ROLE_CHOSEN);
    if (column->type == VALUE_OTHER &&
        (chosen || categorical || (column->roles & (ROLE_ID | ROLE_LABEL))))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: column %s holds neither numbers nor text",
                           source->first_file, column->name);
    if (column->type == VALUE_TEXT && chosen && !categorical && !column->guessed)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s: column %s holds text, not numbers; name it in --categorical to "
                           "compare it for equality",
                           source->first_file, column->name);
    column->loaded = categorical ? used : is_numeric(column->type) && (used || source->load_all);
    if (column->loaded)
        column->slot = source->loaded_count++;
    return FAROUT_OK;
}

static farout_status apply_lists(struct source *source, farout_error *error)
{
    const struct column_settings *settings = source->job->columns;
    const struct {
        const char *option, *list;
        unsigned role;
    } lists[] = {{"--columns", settings->columns, ROLE_CHOSEN},
                 {"--exclude", settings->exclude, ROLE_EXCLUDED | ROLE_UNWANTED},
                 {"--id", settings->id, ROLE_ID},
                 {"--label", settings->label, ROLE_LABEL},
                 {"--categorical", settings->categorical, ROLE_CATEGORICAL}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct choice choice = {source, lists[i].option, lists[i].role, error};
        FAROUT_TRY(mark_list(&choice, lists[i].list));
    }
    return FAROUT_OK;
}

/* The label's text is kept as an id's is. */
static farout_status settle_label(struct source *source, farout_error *error)
{
    source->shown_ids = source->id_count;
    source->label = NO_LABEL;
    for (size_t i = 0; i < source->column_count; i++)
        if (source->columns[i].roles & ROLE_LABEL)
            mark(&(struct choice){.source = source, .role = ROLE_ID}, i);
    for (size_t id = 0; id < source->id_count; id++) {
        if (!(source->columns[source->ids[id]].roles & ROLE_LABEL))
            continue;
        if (source->label != NO_LABEL)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                               "--label takes one column, but '%s' stands for several of %s",
                               source->job->columns->label, source->first_file);
        source->label = id;
    }
    return FAROUT_OK;
}

farout_status farout_columns_assign(struct source *source, farout_error *error)
{
    if (source->model.source)
        FAROUT_TRY(farout_columns_borrow_names(source, error));
    FAROUT_TRY(farout_computed_start(source, error));
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->ids, source->column_count, error));
    FAROUT_TRY(source->model.source ? farout_columns_follow(source, error)
                                    : apply_lists(source, error));
    for (size_t i = 0; i < source->column_count; i++) {
        if (source->store && !is_derived(source, i))
            FAROUT_TRY(settle_stored(source, i, error));
        FAROUT_TRY(settle(source, &source->columns[i], error));
    }
    FAROUT_TRY(settle_label(source, error));
    farout_quotes_choose(source);
    for (size_t id = 0; id < source->id_count && !source->store; id++)
        source->columns[source->ids[id]].text_place = id;
    return FAROUT_OK;
}
