/* Decides which format a file is in. */
#include "table/format.h"

#include "base/numbers.h"

/* The formats in the order in which they are tried; NULL past the last. */
static const struct format *format_at(size_t index)
{
    enum { OWN = 4 };
    static const struct format *const own[OWN] = {&farout_npy_format, &farout_store_format,
                                                  &farout_raw_format, &farout_delimited_format};
    return index < OWN ? own[index] : farout_library_formats[index - OWN];
}

static farout_status find_by_name(const char *name, const struct format **format,
                                  farout_error *error)
{
    *format = &farout_delimited_format;
    if (strcmp(name, "tsv") == 0)
        return FAROUT_OK;
    char known[256] = "tsv";
    for (size_t i = 0; (*format = format_at(i)); i++) {
        bool raw = *format == &farout_raw_format;
        size_t length = raw ? strcspn(name, ":") : strlen(name), used = strlen(known);
        if (length == strlen((*format)->name) && memcmp(name, (*format)->name, length) == 0)
            return FAROUT_OK;
        snprintf(known + used, sizeof known - used, ", %s%s", (*format)->name,
                 raw ? ":COLUMNS" : "");
    }
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--format '%s' is not one of %s", name, known);
}

/* Files that people will try and that would otherwise be taken for text. */
static const char *unread_kind(const char *head, size_t size)
{
    static const struct {
        const char *magic, *advice;
    } kinds[] = {
        {"\xfd"
         "7zXZ",
         "is compressed with xz; pipe it in: xz -dc FILE | farout COMMAND -"},
        {"BZh91AY", "is compressed with bzip2; pipe it in: bzip2 -dc FILE | farout COMMAND -"},
        {"PK\x03\x04", "is a ZIP archive or a spreadsheet; unpack it, or save it as CSV"},
        {"\xd0\xcf\x11\xe0", "is a spreadsheet or another office file; save it as CSV"},
        {"SQLite format 3", "is an SQLite database; export the table as CSV"},
        {"{\"", "is JSON; convert it to CSV or Parquet"},
        {"[{", "is JSON; convert it to CSV or Parquet"},
        {"[[", "is JSON; convert it to CSV or Parquet"},
        {"version https://git-lfs", "is a Git LFS pointer; fetch the data with git lfs pull"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (size >= strlen(kinds[i].magic) &&
            memcmp(head, kinds[i].magic, strlen(kinds[i].magic)) == 0)
            return kinds[i].advice;
    return NULL;
}

static farout_status find_by_content(struct stream *stream, const struct format **format,
                                     farout_error *error)
{
    const char *head;
    size_t size;
    FAROUT_TRY(farout_stream_peek(stream, FORMAT_HEAD_BYTES, &head, &size, error));
    for (size_t i = 0; (*format = format_at(i)); i++)
        if ((*format)->recognise && (*format)->recognise(head, size))
            return FAROUT_OK;
    const char *advice = unread_kind(head, size);
    if (advice)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s %s", farout_stream_name(stream), advice);
    *format = &farout_delimited_format;
    return FAROUT_OK;
}

farout_status farout_format_choose(struct stream *stream, const farout_options *options,
                                   const struct format **format, farout_error *error)
{
    if (options->format && strcmp(options->format, "auto") != 0)
        FAROUT_TRY(find_by_name(options->format, format, error));
    else
        FAROUT_TRY(find_by_content(stream, format, error));
    if ((*format)->package && !(*format)->open)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s is in the %s format, and this build has no reader for it; install "
                           "%s and build farout again",
                           farout_stream_name(stream), (*format)->name, (*format)->package);
    return FAROUT_OK;
}

farout_status farout_check_column_count(const char *name, size_t count, farout_error *error)
{
    if (count == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has no columns", name);
    if (count > MAX_COLUMNS)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s has more than the limit of %zu columns",
                           name, MAX_COLUMNS);
    return FAROUT_OK;
}
