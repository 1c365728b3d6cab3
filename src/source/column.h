/* One column of a source: what the options and the files say about it. */
#ifndef FAROUT_SOURCE_COLUMN_H
#define FAROUT_SOURCE_COLUMN_H

#include "formats/reader.h"
#include "formats/type_set.h"
#include "source/category_key.h"
#include "source/names.h"

#define NO_COLUMN SIZE_MAX

enum role {
    ROLE_CHOSEN = 1 << 0,   /* named in --columns */
    ROLE_EXCLUDED = 1 << 1, /* named in --exclude, or not in --columns */
    ROLE_ID = 1 << 2,
    ROLE_CATEGORICAL = 1 << 3,
    ROLE_ROW_LABELS = 1 << 4, /* the nameless first column that pandas and R write */
    ROLE_STORED_ID = 1 << 5,  /* a prepared store has it as an id */
    ROLE_STORED_CATEGORY = 1 << 6,
    ROLE_LABEL = 1 << 7,
    ROLE_TEXT_KEPT = 1 << 8,  /* its text is kept although --id does not name it */
    ROLE_CAPTION = 1 << 9,    /* its text names a row for people, where there is no --id */
    ROLE_INDEX = 1 << 10,     /* of the data frame that the file was saved from */
    ROLE_UNWANTED = 1 << 11,  /* named in --exclude */
    ROLE_PARTITION = 1 << 12, /* each file has one value in it */
    ROLE_GROUP = 1 << 13,     /* named in --by, which makes it an id too */
    ROLE_WEIGHTED = 1 << 14,  /* named in --weight */
    ROLE_LATITUDE = 1 << 15,
    ROLE_LONGITUDE = 1 << 16,
    ROLES_POSITION = ROLE_LATITUDE | ROLE_LONGITUDE,
    ROLES_KEYED = ROLE_CATEGORICAL | ROLE_GROUP, /* its values are loaded as keys */
    ROLES_UNUSED = ROLE_EXCLUDED | ROLE_ID | ROLE_LABEL | ROLE_ROW_LABELS
};

/* Further members of a column's set of types. */
enum { SEEN_UNDECLARED = SEEN_HUGE_INTEGER << 1, SEEN_OTHER_FORMAT = SEEN_UNDECLARED << 1 };

struct source_column {
    char *name; /* its number, if the file gives none */
    enum value_type type;
    unsigned roles;
    double weight;       /* if it has ROLE_WEIGHTED */
    bool named, guessed; /* a guessed type comes from a sample of the cells */
    bool loaded;         /* its numbers can be read; those of a categorical column are keys */
    size_t slot;         /* its index among the loaded columns */
    uint8_t needs;       /* WANT_NUMBERS and WANT_TEXTS, as the formulas need them */
    size_t text_place;   /* its index in an id record, if that has its text */
    /* Set by the table's scan, or taken from the store or the reference. */
    enum semantic_type semantic_type;
    struct time_unit unit;
    char *format;           /* as in struct column, from the first file or the store */
    unsigned seen_types;    /* the set of those that the files give it */
    enum key_rule key_rule; /* if it is categorical */

    bool tallied;     /* whether `gaps` and `words` were counted */
    int64_t gaps;     /* cells with no number; counted here only if it is not loaded */
    int64_t words;    /* the gaps that are not marks of a missing value */
    char *first_word; /* such as: a.csv, line 7, column x: 'abc' */
};

/* Whether the id records have the column's text. */
static inline bool has_text(const struct source_column *column)
{
    return column->roles & (ROLE_ID | ROLE_TEXT_KEPT | ROLE_STORED_ID);
}

/* Whether the options let the column's numbers count, in the distances or in a formula. */
static inline bool uses_numbers(const struct source_column *column)
{
    return !(column->roles & (ROLES_UNUSED | ROLE_CATEGORICAL)) || (column->needs & WANT_NUMBERS);
}

/* A store of farout 0.1 has the keys of its categories, and not their text. */
static inline bool has_only_keys(const struct source_column *column)
{
    return column->roles & ROLE_STORED_CATEGORY && !has_text(column);
}

#endif
