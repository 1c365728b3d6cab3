/* Gives a part's row size, and notices when its file changes. */
#include "source/part.h"

#include "io/file.h"
#include "io/remote.h"
#include "source/store.h"

size_t farout_part_row_bytes(const struct part *part)
{
    return part->width * farout_value_size(part->layout.type) + (part->records ? RECORD_EXTRA : 0);
}

farout_status farout_part_check(const struct part *part, const struct stat *now,
                                farout_error *error)
{
    const struct stat *then = &part->identity;
    if (now->st_size != then->st_size || now->st_mtim.tv_sec != then->st_mtim.tv_sec ||
        now->st_mtim.tv_nsec != then->st_mtim.tv_nsec)
        return refuse_change(part->name, error);
    return FAROUT_OK;
}

/* A file that has been removed was either read through a descriptor, or could not be opened. An
 * object may have been replaced before it was removed. */
farout_status farout_part_confirm(const struct part *part, farout_error *error)
{
    struct stat now;
    if (!S_ISREG(part->identity.st_mode))
        return FAROUT_OK;
    if (is_remote(part->path))
        FAROUT_TRY(farout_path_stat(part->path, &now, error));
    else if (stat(part->path, &now) != 0)
        return FAROUT_OK;
    return farout_part_check(part, &now, error);
}
