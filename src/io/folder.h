/* Lists the files under a folder, or the objects under a prefix in S3. */
#ifndef FAROUT_IO_FOLDER_H
#define FAROUT_IO_FOLDER_H

#include "io/remote.h"
#include "job/job.h"

/* These hidden folders say which of the other files make the table, so a listing has them. */
#define DELTA_LOG "_delta_log"
#define HUDI_LOG ".hoodie"

/* The order of the names in a folder. ORDER_NUMERIC puts part.2 before part.10. */
enum file_order { ORDER_NUMERIC, ORDER_OF_BYTES };

static inline enum file_order file_order_of(const struct job *job)
{
    return job->legacy_defaults ? ORDER_OF_BYTES : ORDER_NUMERIC;
}

/* Compares as a listing orders: folder by folder. */
int farout_paths_compare(const char *a, const char *b, enum file_order order);

/* Whether the path is a folder. In S3 that is whatever is not an object. Gives the size of any
 * other, as a listing does. */
bool farout_is_folder(const char *path, int64_t *size);

/* Visits the files in order of name, except the hidden ones. There may be none. */
farout_status farout_folder_list(const char *folder, enum file_order order, file_fn *visit,
                                 void *context, farout_error *error);

/* What goes between a folder and a name in it. */
static inline const char *slash_after(const char *folder)
{
    return folder[strlen(folder) - 1] == '/' ? "" : "/";
}

#endif
