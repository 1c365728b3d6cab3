/* Lists the formats of this folder, those with a signature before those known by their looks. */
#include "table/formats/formats.h"

#include "table/formats/lines.h"

#include <string.h>

/* Comments may hide the root element of XML, which is no other format that is read. */
static bool is_votable(const char *head, size_t size)
{
    char plain[FORMAT_HEAD_BYTES];
    struct text text = farout_plain_head(head, size, plain);
    return text.length > 5 && *text.bytes == '<' &&
           (!memcmp(text.bytes, "<?xml", 5) || memmem(text.bytes, text.length, "VOTABLE", 7));
}

/* Here rather than with its reader, which a build without expat leaves out. */
static const struct format votable_format = {
    .name = "votable",
    .recognise = is_votable,
#ifdef FAROUT_HAVE_EXPAT
    .open = farout_votable_open,
#endif
    .package = "libexpat1-dev",
};

const struct format *const farout_library_formats[] = {
    &farout_parquet_format, &farout_arrow_format, &farout_npz_format,
    &farout_hdf5_format,    &farout_fits_format,  &farout_ecsv_format,
    &votable_format,        &farout_ipac_format,  NULL,
};
