/* libmatio gives zeros for what a file lacks, and ignores checksums, so these are checked first. */
#ifndef FAROUT_FORMATS_RECORDS_MAT_MAT_CHECK_H
#define FAROUT_FORMATS_RECORDS_MAT_MAT_CHECK_H

#include "formats/dataset.h"

/* Whether the file ends where a variable does. If `wanted` is not NULL, that variable must also
 * match its checksum, and be large enough for its values. */
bool farout_mat_is_whole(const char *path, bool is_version_4, const struct dataset *wanted);

#endif
