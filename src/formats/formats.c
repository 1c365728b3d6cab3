/* Lists the formats of this folder, those with a signature before those known by their looks. */
#include "formats/formats.h"

#include "formats/lines.h"

#include <string.h>

/* Comments may hide the root element of XML, which is no other format that is read. */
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

/* These two are here rather than with their readers, which a build may leave out. */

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

const struct format *const farout_library_formats[] = {
    &farout_parquet_format,
    &farout_arrow_format,
    &farout_npz_format,
    &farout_hdf5_format,
    &farout_mat_format,
    &farout_fits_format,
    &ecsv_format,
    &votable_format,
    &farout_arff_format,
    &farout_ipac_format,
    NULL,
};
