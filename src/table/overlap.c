/* A file is known by its device and inode, and an object in S3 by its path. */
#include "table/overlap.h"

#include "base/numbers.h"
#include "io/remote.h"
#include "table/state.h"

#include <stdlib.h>

/* What a pipe or a caller gives may differ each time that it is read. */
static bool is_file(const struct part *part)
{
    return S_ISREG(part->identity.st_mode);
}

static int compare_files(const struct part *a, const struct part *b)
{
    const struct stat *left = &a->identity, *right = &b->identity;
    if (left->st_dev != right->st_dev)
        return left->st_dev < right->st_dev ? -1 : 1;
    if (left->st_ino != right->st_ino)
        return left->st_ino < right->st_ino ? -1 : 1;
    return is_remote(a->path) || is_remote(b->path) ? strcmp(a->path, b->path) : 0;
}

static int compare_pointers(const void *left, const void *right)
{
    return compare_files(*(const struct part *const *)left, *(const struct part *const *)right);
}

/* Gives the number of parts that it put in `files`. */
static size_t sort_files(const struct source *source, const struct part **files)
{
    size_t count = 0;
    for (size_t i = 0; i < source->part_count; i++)
        if (is_file(&source->parts[i]) && source->parts[i].rows > 0)
            files[count++] = &source->parts[i];
    qsort(files, count, sizeof *files, compare_pointers);
    return count;
}

farout_status farout_overlap_copies(const struct table *table, const struct table *reference,
                                    size_t *copies, farout_error *error)
{
    const struct part **own;
    FAROUT_TRY(FAROUT_ALLOCATE(table->job->budget, own,
                               table->source.part_count + reference->source.part_count, error));
    size_t own_count = sort_files(&table->source, own);
    const struct part **others = own + own_count;
    size_t count = sort_files(&reference->source, others);
    *copies = 0;
    for (size_t i = 0, run = 0; i < count; i++) {
        run = i > 0 && compare_files(others[i - 1], others[i]) == 0 ? run + 1 : 1;
        if (bsearch(&others[i], own, own_count, sizeof *own, compare_pointers))
            *copies = max_size(*copies, run);
    }
    farout_release(own);
    return FAROUT_OK;
}

bool farout_is_same_row(const struct table *table, int64_t row, const struct table *other,
                        int64_t other_row)
{
    const struct part *a = farout_source_part(&table->source, row);
    const struct part *b = farout_source_part(&other->source, other_row);
    return row - a->first == other_row - b->first && is_file(a) && is_file(b) &&
           compare_files(a, b) == 0;
}
