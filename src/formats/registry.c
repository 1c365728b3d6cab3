/* The list of all formats, and the choice of one for a file. */
#include "formats/registry.h"

#include "base/numbers.h"
#include "formats/lines.h"
#include "formats/unsupported.h"

/* A store is recognised even if one byte of its magic is damaged, or the file ends within it. */
static bool is_store(const char *head, size_t size)
{
    size_t compared = min_size(size, strlen(STORE_MAGIC)), same = 0;
    for (size_t i = 0; i < compared; i++)
        same += head[i] == STORE_MAGIC[i];
    if (compared == strlen(STORE_MAGIC) && size > 11 && head[11] == 0)
        return same + 1 >= compared;
    return compared > 0 && same == compared;
}

const struct format farout_store_format = {.name = "farout", .recognise = is_store};

/* Any XML counts: comments may push the root element out of the head, and no other XML is read. */
static bool is_votable(const char *head, size_t size)
{
    char plain[FORMAT_HEAD_BYTES];
    struct text text = farout_plain_head(head, size, plain);
    return text.length > 5 && *text.bytes == '<' &&
           (!memcmp(text.bytes, "<?xml", 5) || memmem(text.bytes, text.length, "VOTABLE", 7));
}

static bool is_ecsv(const char *head, size_t size)
{
    char plain[FORMAT_HEAD_BYTES];
    struct text text = farout_plain_head(head, size, plain);
    return text.length && *text.bytes == '#' && text_is(farout_token_take(&text, "# "), "%ECSV");
}

/* These formats are defined here, since a build may leave their readers out. */

static const struct format ecsv_format = {
    .name = "ecsv",
    .recognise = is_ecsv,
#ifdef FAROUT_HAVE_YAML
    .open = farout_ecsv_open,
#endif
    .package = "libyaml-dev",
};

static const struct format votable_format = {
    .name = "votable",
    .recognise = is_votable,
#ifdef FAROUT_HAVE_EXPAT
    .open = farout_votable_open,
#endif
    .package = "libexpat1-dev",
};

/* In the order in which they are tried: those with a signature before those known by their looks.
 * Delimited text takes whatever none of them recognises. */
static const struct format *const formats[] = {
    &farout_npy_format,       &farout_store_format,   &farout_raw_format,
    &farout_delimited_format, &farout_parquet_format, &farout_arrow_format,
    &farout_npz_format,       &farout_hdf5_format,    &farout_mat_format,
    &farout_fits_format,      &ecsv_format,           &votable_format,
    &farout_arff_format,      &farout_ipac_format,    NULL};

static farout_status find_by_name(const char *name, const struct format **format,
                                  farout_error *error)
{
    *format = &farout_delimited_format;
    if (strcmp(name, "tsv") == 0)
        return FAROUT_OK;
    char known[256] = "tsv";
    for (size_t i = 0; (*format = formats[i]); i++) {
        bool raw = *format == &farout_raw_format;
        size_t length = raw ? strcspn(name, ":") : strlen(name), used = strlen(known);
        if (length == strlen((*format)->name) && memcmp(name, (*format)->name, length) == 0)
            return FAROUT_OK;
        snprintf(known + used, sizeof known - used, ", %s%s", (*format)->name,
                 raw ? ":COLUMNS" : "");
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--format '%s' is not one of %s", name, known);
}

static farout_status find_by_content(struct stream *stream, const struct format **format,
                                     farout_error *error)
{
    const char *head;
    size_t size;
    FAROUT_TRY(farout_stream_peek(stream, FORMAT_HEAD_BYTES, &head, &size, error));
    for (size_t i = 0; (*format = formats[i]); i++)
        if ((*format)->recognise && (*format)->recognise(head, size))
            return FAROUT_OK;
    const char *refusal = farout_unsupported_format(head, size);
    if (refusal)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is %s", farout_stream_name(stream),
                           refusal);
    *format = &farout_delimited_format;
    return FAROUT_OK;
}

farout_status farout_format_choose(struct stream *stream, const char *name,
                                   const struct format **format, farout_error *error)
{
    if (name && strcmp(name, "auto") != 0)
        FAROUT_TRY(find_by_name(name, format, error));
    else
        FAROUT_TRY(find_by_content(stream, format, error));
    if ((*format)->package && !(*format)->open)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is in the %s format, and this build has no reader for it; install "
                           "%s and build farout again",
                           farout_stream_name(stream), (*format)->name, (*format)->package);
    return FAROUT_OK;
}
