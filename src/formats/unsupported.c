/* Knows the formats that farout does not read by their signatures, or by their first lines. */
#include "formats/unsupported.h"

#include "base/numbers.h"
#include "base/text/number.h"
#include "formats/lines.h"

#include <ctype.h>

#define CONVERT_WITH(call) "; read it with " call ", and save it as Parquet or CSV"
#define PIPE_FROM(command) "; pipe it in: " command " FILE | farout COMMAND -"
#define NETCDF "a classic netCDF file; convert it with nccopy -k nc4 FILE NEW.nc"
#define PICKLE "a Python pickle; load it, and save it as Parquet or NPY"
#define R_DATA "an R data file" CONVERT_WITH("readRDS() or load()")
#define STATA "a Stata file" CONVERT_WITH("pandas.read_stata")
#define SAS "a SAS file" CONVERT_WITH("pandas.read_sas")
#define SPSS "an SPSS file" CONVERT_WITH("pandas.read_spss")

struct signature {
    size_t offset;
    struct text magic;
    const char *refusal;
};

#define MAGIC(bytes)                                                                               \
    {                                                                                              \
        bytes, sizeof(bytes) - 1                                                                   \
    }

/* A line of names may start with the same letters, so these count only in a file that is not
 * text. */
static const struct signature binary_formats[] = {
    {0, MAGIC("\xfd\x37zXZ"), "compressed with xz" PIPE_FROM("xz -dc")},
    {4, MAGIC("1AY&SY"), "compressed with bzip2" PIPE_FROM("bzip2 -dc")},
    {0, MAGIC("\x04\x22\x4d\x18"), "compressed with lz4" PIPE_FROM("lz4 -dc")},
    {0, MAGIC("7z\xbc\xaf"), "a 7-Zip archive; unpack it"},
    {0, MAGIC("Rar!"), "a RAR archive; unpack it"},
    {257, MAGIC("ustar"), "a tar archive; unpack it"},
    {0, MAGIC("\xd0\xcf\x11\xe0"), "a spreadsheet or another office file; save it as CSV"},
    {0, MAGIC("SQLite format 3"), "an SQLite database; export the table as CSV"},
    {8, MAGIC("DUCK"), "a DuckDB database; export the table with COPY name TO 'name.parquet'"},
    {0, MAGIC("CDF\1"), NETCDF},
    {0, MAGIC("CDF\2"), NETCDF},
    {0, MAGIC("CDF\5"), NETCDF},
    {0, MAGIC("\x0e\x03\x13\x01"), "an HDF4 file; convert it with h4toh5"},
    {0, MAGIC("GRIB"), "a GRIB file" CONVERT_WITH("xarray")},
    {0, MAGIC("ORC"), "an ORC file" CONVERT_WITH("pandas.read_orc")},
    {0, MAGIC("Obj\1"), "an Avro file" CONVERT_WITH("polars.read_avro")},
    {0, MAGIC("FEA1"), "a Feather file of version 1" CONVERT_WITH("pandas.read_feather")},
    {0, MAGIC("root\0"), "a ROOT file" CONVERT_WITH("uproot")},
    {8, MAGIC("{\""), "a safetensors file; load it, and save the table as NPY"},
    {0, MAGIC("\x80\2"), PICKLE},
    {0, MAGIC("\x80\3"), PICKLE},
    {0, MAGIC("\x80\4"), PICKLE},
    {0, MAGIC("\x80\5"), PICKLE},
    {0, MAGIC("X\n\0\0\0"), R_DATA},
    {0, MAGIC("RDX2\n"), R_DATA},
    {0, MAGIC("RDX3\n"), R_DATA},
    {0, MAGIC("<stata_dta>"), STATA},
    {0, MAGIC("\x71\2\1"), STATA},
    {0, MAGIC("\x72\2\1"), STATA},
    {0, MAGIC("\x73\2\1"), STATA},
    {0, MAGIC("$FL2"), SPSS},
    {0, MAGIC("$FL3"), SPSS},
    {12, MAGIC("\xc2\xea\x81\x60"), SAS},
    {0, MAGIC("HEADER RECORD*******"), SAS},
};

static const struct signature text_formats[] = {
    {0, MAGIC("%%MatrixMarket"),
     "a Matrix Market file; read it with scipy.io.mmread, and save it as a dense NPY"},
    {0, MAGIC("%PDF-"), "a PDF document; export its table as CSV"},
    {0, MAGIC("<!DOCTYPE html"), "a web page; download the table itself"},
    {0, MAGIC("<!doctype html"), "a web page; download the table itself"},
    {0, MAGIC("<html"), "a web page; download the table itself"},
    {0, MAGIC("version https://git-lfs"), "a Git LFS pointer; fetch the data with git lfs pull"},
};

static const char *find_signature(const struct signature *signatures, size_t count,
                                  struct text head)
{
    for (const struct signature *kind = signatures; kind < signatures + count; kind++)
        if (head.length >= kind->offset + kind->magic.length &&
            !memcmp(head.bytes + kind->offset, kind->magic.bytes, kind->magic.length))
            return kind->refusal;
    return NULL;
}

static bool has_control_bytes(struct text head)
{
    for (size_t i = 0; i < head.length; i++)
        if ((unsigned char)head.bytes[i] < '\t')
            return true;
    return false;
}

/* An object, an array of objects or arrays, or a line that is one array. Names such as [3.6],[4.5]
 * are none of those. */
static bool is_json(struct text head)
{
    if (head.length < 2 || (*head.bytes != '{' && *head.bytes != '['))
        return false;
    struct text inside = farout_text_trim((struct text){head.bytes + 1, head.length - 1});
    if (inside.length && strchr(*head.bytes == '{' ? "\"" : "{[", *inside.bytes))
        return true;
    struct text line = farout_text_trim(farout_line_take(&head));
    const char *close = memchr(line.bytes, ']', line.length);
    return *line.bytes == '[' && (!close || (close == line.bytes + line.length - 1 &&
                                             memchr(line.bytes, ',', line.length)));
}

/* ---- LIBSVM: a label, and then index:value for each value that is not zero ---- */

static bool is_number(struct text text)
{
    const char *end = text.bytes + text.length;
    return text.length && farout_number_scan(text.bytes, end, &(double){0}) == end;
}

/* Times such as 12:30 and 4:07.5 have the look of pairs. */
static bool may_be_time(struct text index, struct text value)
{
    return index.length <= 2 && value.length >= 2 && value.bytes[0] >= '0' &&
           value.bytes[0] <= '5' && isdigit((unsigned char)value.bytes[1]);
}

/* Sets `*has_pair` if the line has a pair that cannot be a time. */
static bool is_libsvm_line(struct text line, bool *has_pair)
{
    struct text word = farout_token_take(&line, " \t"), labels = word;
    if (is_number(farout_token_take(&labels, ",")))
        word = farout_token_take(&line, " \t");
    for (; word.length && *word.bytes != '#'; word = farout_token_take(&line, " \t")) {
        struct text index = farout_token_take(&word, ":");
        if (word.length == 0)
            return false;
        struct text value = {word.bytes + 1, word.length - 1};
        if (!(is_number(index) || text_is(index, "qid")) || !is_number(value))
            return false;
        *has_pair |= !may_be_time(index, value);
    }
    return true;
}

static bool is_libsvm(struct text head, bool is_cut)
{
    while (is_cut && head.length && !isspace((unsigned char)head.bytes[head.length - 1]))
        head.length--;
    bool has_pair = false;
    while (head.length)
        if (!is_libsvm_line(farout_line_take(&head), &has_pair))
            return false;
    return has_pair;
}

const char *farout_unsupported_format(const char *head, size_t size)
{
    struct text bytes = {head, size};
    const char *refusal = has_control_bytes(bytes)
                              ? find_signature(binary_formats, COUNT_OF(binary_formats), bytes)
                              : NULL;
    if (refusal)
        return refusal;
    char plain[FORMAT_HEAD_BYTES];
    struct text text = farout_plain_head(head, size, plain);
    if (is_json(text))
        return "JSON" CONVERT_WITH("pandas.read_json");
    if (is_libsvm(text, size >= FORMAT_HEAD_BYTES))
        return "in the LIBSVM format; read it with sklearn.datasets.load_svmlight_file, and save "
               "X.toarray() as NPY";
    return find_signature(text_formats, COUNT_OF(text_formats), text);
}
