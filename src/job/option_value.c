/* How each type of option is parsed and stored. */
#include "job/option_value.h"

#include "base/text/quantity.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 4096 };

/* ---- Parsers. Each returns NULL, or else what the text should have been. ---- */

static const char *parse_whole(enum option_type type, const char *text, int64_t *field)
{
    int64_t number;
    if (!farout_quantity_count(text, &number))
        number = -1;
    if (type == OPTION_THREADS && (number < 1 || number > MAX_THREADS))
        return "a whole number from 1 to 4096";
    if (type == OPTION_COUNT && number < 1)
        return "a whole number of at least 1";
    if (number < 0)
        return "a whole number of at least 0";
    *field = number;
    return NULL;
}

static const char *parse_size(const char *text, size_t *field)
{
    size_t bytes;
    if (!farout_quantity_size(text, &bytes) || bytes == 0)
        return "a size such as 256M or 4G";
    *field = bytes;
    return NULL;
}

static const char *parse_real(enum option_type type, const char *text, double *field)
{
    double number;
    if (!farout_quantity_real(text, &number))
        number = NAN;
    if (type == OPTION_DISTANCE && !(number >= 0))
        return "a number of at least 0";
    if (type == OPTION_POSITIVE && !(number > 0))
        return "a number above 0";
    if (type == OPTION_SHARE && !(number >= 0 && number <= 1))
        return "a number from 0 to 1";
    if (type == OPTION_FRACTION && !(number > 0 && number <= 1))
        return "a number above 0 and at most 1";
    if (isnan(number))
        return "a number";
    *field = number == 0 ? 0 : number; /* never -0 */
    return NULL;
}

static const char *parse_switch(const char *text, bool *field)
{
    if (strcmp(text, "yes") != 0 && strcmp(text, "no") != 0)
        return "yes|no";
    *field = *text == 'y';
    return NULL;
}

/* The place of the word's first `length` bytes among the choices, or -1. */
static int find_choice(const char *choices, const char *word, size_t length)
{
    for (int index = 0; *choices; index++) {
        size_t own = strcspn(choices, "|");
        if (own == length && memcmp(word, choices, length) == 0)
            return index;
        choices += own + (choices[own] == '|');
    }
    return -1;
}

static const char *parse_choice(const char *choices, const char *text, int *field)
{
    int index = find_choice(choices, text, strlen(text));
    if (index < 0)
        return choices;
    *field = index;
    return NULL;
}

static const char *parse_metric(const char *choices, const char *text, struct metric *field)
{
    static const char PREFIX[] = "minkowski:";
    if (strncmp(text, PREFIX, strlen(PREFIX)) != 0)
        return parse_choice(choices, text, (int *)&field->kind);
    double p;
    if (!farout_quantity_real(text + strlen(PREFIX), &p) || !(p >= 1 && p < INFINITY))
        return "minkowski:P with a P of at least 1";
    field->kind = p == 1 ? METRIC_MANHATTAN : p == 2 ? METRIC_EUCLIDEAN : METRIC_MINKOWSKI;
    field->p = p;
    return NULL;
}

static const char *parse_device(const char *choices, const char *text,
                                struct device_settings *field)
{
    const char *colon = strchr(text, ':');
    int kind = find_choice(choices, text, strcspn(text, ":"));
    int64_t index = 0;
    if (kind < 0 || (colon && (kind <= DEVICE_CPU || !farout_quantity_count(colon + 1, &index) ||
                               index > INT_MAX)))
        return "auto|cpu|cuda[:N]|opencl[:N]";
    field->kind = (enum device_kind)kind;
    field->index = (int)index;
    field->numbered = colon;
    return NULL;
}

static const char *parse_delimiter(const char *text, char *field)
{
    static const char NAMED[] = {0, ',', ';', '\t', '\t', '|', ' ', ' '};
    int name =
        find_choice("auto|comma|semicolon|tab|\\t|pipe|space|whitespace", text, strlen(text));
    if (name < 0 && (strlen(text) != 1 || *text & 0x80 || strchr("\"#.+-eE0123456789\r\n", *text)))
        return "comma, semicolon, tab, pipe, space, or one character that is not a quote, a # or "
               "part of a number";
    *field = *(name < 0 ? text : NAMED + name);
    return NULL;
}

static const char *parse_optimizations(const char *text, int64_t *field)
{
    int64_t bits = strcmp(text, "all") == 0 ? ALL_OPTIMIZATIONS : 0;
    for (bool more = !bits && strcmp(text, "none") != 0; more; text++) {
        size_t length = strcspn(text, ",");
        int bit = find_choice("rocn|roco|ppsn|ppso", text, length);
        if (bit < 0)
            return "all, none, or a list of rocn, roco, ppsn and ppso";
        bits |= 1 << bit;
        text += length;
        more = *text == ',';
    }
    *field = bits;
    return NULL;
}

/* ---- Values that are kept in allocated memory ---- */

static farout_status set_text(const char *text, bool append, char **field, farout_error *error)
{
    char *joined;
    append = append && *field;
    if (asprintf(&joined, "%s%s%s", append ? *field : "", append ? "," : "", text) < 0)
        return FAROUT_FAIL_MEMORY(error);
    free(*field);
    *field = joined;
    return FAROUT_OK;
}

/* ---- Any option ---- */

/* How a type is held in its field. */
enum storage { AS_INT64, AS_SIZE, AS_DOUBLE, AS_BYTE, AS_ENUM, AS_STRING, AS_TEXTS, AS_INPUT };

/* A metric and a device both start with their kind. */
static enum storage storage_of(const struct option_record *option)
{
    enum option_type type = option->type;
    return type <= OPTION_OPTIMIZATIONS                        ? AS_INT64
           : type == OPTION_SIZE                               ? AS_SIZE
           : type <= OPTION_FRACTION                           ? AS_DOUBLE
           : type == OPTION_SWITCH || type == OPTION_DELIMITER ? AS_BYTE
           : type <= OPTION_DEVICE                             ? AS_ENUM
           : type <= OPTION_LIST                               ? AS_STRING
           : type == OPTION_TEXTS                              ? AS_TEXTS
                                                               : AS_INPUT;
}

void farout_option_reset(farout_options *options, const struct option_record *option)
{
    void *field = (char *)options + option->field;
    switch (storage_of(option)) {
    case AS_INT64:
        *(int64_t *)field = (int64_t)option->initial;
        break;
    case AS_SIZE:
        *(size_t *)field = (size_t)option->initial;
        break;
    case AS_DOUBLE:
        *(double *)field = option->initial;
        break;
    case AS_BYTE:
        *(char *)field = 0;
        break;
    case AS_ENUM:
        *(int *)field = (int)option->initial;
        break;
    case AS_STRING:
        free(*(char **)field);
        *(char **)field = NULL;
        break;
    case AS_TEXTS:
        farout_texts_free(field);
        break;
    case AS_INPUT:
        farout_input_free(*(farout_input **)field);
        *(farout_input **)field = NULL;
    }
}

static const char *parse_plain(const struct option_record *option, const char *text, void *field)
{
    switch (option->type) {
    case OPTION_COUNT:
    case OPTION_WHOLE:
    case OPTION_THREADS:
        return parse_whole(option->type, text, field);
    case OPTION_OPTIMIZATIONS:
        return parse_optimizations(text, field);
    case OPTION_SIZE:
        return parse_size(text, field);
    case OPTION_SWITCH:
        return parse_switch(text, field);
    case OPTION_CHOICE:
        return parse_choice(option->choices, text, field);
    case OPTION_METRIC:
        return parse_metric(option->choices, text, field);
    case OPTION_DEVICE:
        return parse_device(option->choices, text, field);
    case OPTION_DELIMITER:
        return parse_delimiter(text, field);
    default:
        return parse_real(option->type, text, field);
    }
}

farout_status farout_option_parse(farout_options *options, const struct option_record *option,
                                  const char *text, farout_error *error)
{
    void *field = (char *)options + option->field;
    enum storage storage = storage_of(option);
    if (option_grows(option) && !*text) {
        farout_option_reset(options, option);
        return FAROUT_OK;
    }
    if (storage == AS_STRING)
        return set_text(text, option_grows(option), field, error);
    if (storage == AS_TEXTS)
        return farout_texts_add(field, text, error);
    if (storage == AS_INPUT)
        return farout_input_append(field, text, error);
    const char *expected = parse_plain(option, text, field);
    if (expected)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s%s takes %s, not '%s'",
                           option_dashes(option), option->name, expected, text);
    return FAROUT_OK;
}

bool farout_option_is_default(const farout_options *options, const struct option_record *option)
{
    const void *field = (const char *)options + option->field;
    if (option->selection)
        return options->outliers.selection != option->selection;
    switch (storage_of(option)) {
    case AS_INT64:
        return *(const int64_t *)field == (int64_t)option->initial;
    case AS_SIZE:
        return *(const size_t *)field == (size_t)option->initial;
    case AS_DOUBLE:
        return *(const double *)field == option->initial || isnan(*(const double *)field);
    case AS_BYTE:
        return !*(const char *)field;
    case AS_ENUM:
        return *(const int *)field == (int)option->initial;
    case AS_STRING:
        return !*(char *const *)field;
    case AS_TEXTS:
        return ((const struct texts *)field)->count == 0;
    default:
        return !*(farout_input *const *)field;
    }
}

static const char *spell_choice(const char *choices, int index, char room[DECIMAL_SIZE])
{
    if (index < 0)
        return NULL;
    for (; index > 0; index--)
        choices += strcspn(choices, "|") + 1;
    snprintf(room, DECIMAL_SIZE, "%.*s", (int)strcspn(choices, "|"), choices);
    return room;
}

const char *farout_option_spell(const farout_options *options, const struct option_record *option,
                                char room[DECIMAL_SIZE])
{
    const void *field = (const char *)options + option->field;
    switch (storage_of(option)) {
    case AS_INT64:
        snprintf(room, DECIMAL_SIZE, "%" PRId64, *(const int64_t *)field);
        return room;
    case AS_SIZE:
        snprintf(room, DECIMAL_SIZE, "%zu", *(const size_t *)field);
        return room;
    case AS_DOUBLE:
        farout_decimal_real(*(const double *)field, room);
        return farout_option_is_default(options, option) && !(option->initial > 0) ? NULL : room;
    case AS_BYTE:
        snprintf(room, DECIMAL_SIZE, "%c", *(const char *)field);
        return !*room ? NULL : option->type == OPTION_SWITCH ? "yes" : room;
    case AS_ENUM:
        return spell_choice(option->choices, *(const int *)field, room);
    case AS_STRING:
        return *(char *const *)field;
    default:
        return NULL;
    }
}
