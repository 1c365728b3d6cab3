/* The options that name, choose and add columns, and choose rows. A text that was not given is
 * NULL. */
#ifndef FAROUT_JOB_SETTINGS_COLUMNS_H
#define FAROUT_JOB_SETTINGS_COLUMNS_H

#include "job/input.h"

struct column_settings {
    char *columns, *exclude, *id, *by, *categorical, *names; /* lists, separated by commas */
    char *label, *latitude, *longitude;
    struct texts weights;       /* COLUMN=W in each item */
    struct texts where, derive; /* one expression in each item */
};

/* The file of --names @FILE, or NULL. */
static inline const char *names_file(const struct column_settings *settings)
{
    return settings->names && *settings->names == '@' ? settings->names + 1 : NULL;
}

#endif
