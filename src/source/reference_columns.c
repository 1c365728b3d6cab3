/* Matches columns by name where both tables have names, and otherwise by position. */
#include "source/roles.h"

#include "job/settings/columns.h"
#include "source/time_units.h"

#include <stdlib.h>

static bool has_names(const struct source *source)
{
    for (size_t c = 0; c < stored_columns(source); c++)
        if (source->columns[c].named)
            return true;
    return false;
}

/* A store has lost its columns' positions, but names each that had no name by its number. */
static bool goes_by_name(const struct source *source)
{
    const struct source *reference = source->reference.source;
    return source->store || reference->store ||
           (!source->job->columns->names && has_names(source) && has_names(reference));
}

static size_t label_column(const struct source *source)
{
    return source->label == NO_COLUMN ? NO_COLUMN : source->ids[source->label];
}

/* A table that is one column short lacks the label. */
static size_t by_position(const struct source *source, size_t wanted)
{
    size_t label = label_column(source->reference.source);
    if (stored_columns(source) == stored_columns(source->reference.source) || wanted < label)
        return wanted;
    return wanted == label ? NO_COLUMN : wanted - 1;
}

farout_status farout_reference_take_names(struct source *source, farout_error *error)
{
    const struct source *reference = source->reference.source;
    if (goes_by_name(source))
        return FAROUT_OK;
    size_t own = stored_columns(source), theirs = stored_columns(reference);
    if (own != theirs && own + (label_column(reference) < theirs) != theirs)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s has %zu columns, but %s has %zu; they are matched by position "
                           "unless both have a header",
                           source->first_file, own, reference->first_file, theirs);
    for (size_t c = 0; c < theirs; c++) {
        if (!reference->columns[c].named || by_position(source, c) == NO_COLUMN)
            continue;
        struct source_column *column = &source->columns[by_position(source, c)];
        free(column->name);
        column->name = strdup(reference->columns[c].name);
        if (!column->name)
            return FAROUT_FAIL_MEMORY(error);
    }
    return FAROUT_OK;
}

/* The source's column for the reference's column `wanted`, or NO_COLUMN. */
static farout_status look_for(const struct source *source, bool by_name, size_t wanted,
                              size_t *found, farout_error *error)
{
    const struct source *reference = source->reference.source;
    const char *name = reference->columns[wanted].name;
    by_name |= wanted >= stored_columns(reference);
    *found = by_name ? wanted : by_position(source, wanted);
    if (!by_name || (source->column_count == reference->column_count &&
                     strcmp(source->columns[wanted].name, name) == 0))
        return FAROUT_OK;
    *found = NO_COLUMN;
    for (size_t c = 0; c < source->column_count; c++) {
        unsigned roles = source->columns[c].roles;
        if (strcmp(source->columns[c].name, name) != 0 ||
            (roles & ROLE_ROW_LABELS && reference->columns[wanted].named))
            continue;
        if (*found != NO_COLUMN || roles & ROLE_CHOSEN)
            return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                               "the columns of %s cannot be matched with those of %s: several are "
                               "named '%s'",
                               source->first_file, reference->first_file, name);
        *found = c;
    }
    return FAROUT_OK;
}

static farout_status find(const struct source *source, bool by_name, size_t wanted, size_t *found,
                          farout_error *error)
{
    const struct source *reference = source->reference.source;
    FAROUT_TRY(look_for(source, by_name, wanted, found, error));
    if (*found != NO_COLUMN)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no column '%s', which %s has%s",
                       source->first_file, reference->columns[wanted].name, reference->first_file,
                       has_names(source) ? "" : "; see --header and --names");
}

/* A store's values are final, so they cannot be made to suit the reference's. */
static farout_status check_stored_alike(const struct source *source,
                                        const struct source_column *own,
                                        const struct source_column *theirs, farout_error *error)
{
    if (!time_units_differ(own->unit, theirs->unit))
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "%s counts column %s in another unit of time than %s does; give its "
                       "original files instead",
                       source->first_file, own->name, source->reference.source->first_file);
}

static farout_status follow_column(struct source *source, bool by_name, size_t index,
                                   farout_error *error)
{
    const struct reference_columns *reference = &source->reference;
    FAROUT_TRY(find(source, by_name, reference->columns[index], &source->matches[index], error));
    struct source_column *column = &source->columns[source->matches[index]];
    const struct source_column *theirs = &reference->source->columns[reference->columns[index]];
    unsigned categorical = theirs->roles & ROLE_CATEGORICAL;
    if (column->roles & ROLE_STORED_ID || (column->roles & ROLE_STORED_CATEGORY && !categorical))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s was prepared with column %s in %s, but %s uses it otherwise",
                           source->first_file, column->name,
                           column->roles & ROLE_STORED_ID ? "--id" : "--categorical",
                           reference->source->first_file);
    column->roles |= ROLE_CHOSEN | categorical;
    if (source->store)
        return check_stored_alike(source, column, theirs, error);
    column->key_rule = theirs->key_rule;
    column->unit = theirs->unit;
    return FAROUT_OK;
}

/* Only the ids that --by and --id name must be in both tables, not those that a store shows
 * unasked. */
static farout_status follow_ids(struct source *source, bool by_name, farout_error *error)
{
    const struct source *reference = source->reference.source;
    size_t named = source->job->columns->id ? reference->shown_ids : reference->group_ids;
    for (size_t id = 0; id < named; id++) {
        const struct source_column *theirs = &reference->columns[reference->ids[id]];
        if (theirs->semantic_type)
            continue;
        FAROUT_TRY(find(source, by_name, reference->ids[id], &source->ids[id], error));
        struct source_column *column = &source->columns[source->ids[source->id_count++]];
        column->roles |= ROLE_ID | (theirs->roles & ROLE_GROUP);
        if (theirs->roles & ROLE_GROUP)
            column->key_rule = theirs->key_rule;
    }
    return FAROUT_OK;
}

/* The source need not have the columns that the reference left out, but treats alike those that it
 * has. */
static void follow_left_out(struct source *source, bool by_name)
{
    const struct source *reference = source->reference.source;
    for (size_t c = 0, found; c < reference->file_columns; c++) {
        const struct source_column *theirs = &reference->columns[c];
        if (!(theirs->semantic_type || theirs->roles & ROLE_UNWANTED) ||
            look_for(source, by_name, c, &found, NULL) != FAROUT_OK ||
            found >= source->file_columns)
            continue;
        struct source_column *column = &source->columns[found];
        column->roles |= theirs->roles & ROLE_UNWANTED;
        if (!source->store && column->type != VALUE_OTHER &&
            !(column->roles & (ROLE_CHOSEN | ROLE_ID | ROLE_LABEL)))
            column->semantic_type = theirs->semantic_type;
    }
}

farout_status farout_reference_take_roles(struct source *source, farout_error *error)
{
    const struct reference_columns *reference = &source->reference;
    bool by_name = goes_by_name(source);
    FAROUT_TRY(FAROUT_ALLOCATE(source->job->budget, source->matches, reference->count, error));
    for (size_t j = 0; j < reference->count; j++)
        FAROUT_TRY(follow_column(source, by_name, j, error));
    FAROUT_TRY(follow_ids(source, by_name, error));
    size_t label = label_column(reference->source);
    if (label != NO_COLUMN)
        FAROUT_TRY(look_for(source, by_name, label, &label, error));
    if (label != NO_COLUMN)
        source->columns[label].roles |= ROLE_LABEL;
    follow_left_out(source, by_name);
    for (size_t c = 0; c < source->column_count; c++)
        if (!(source->columns[c].roles & ROLE_CHOSEN))
            source->columns[c].roles |= ROLE_EXCLUDED;
    return FAROUT_OK;
}
