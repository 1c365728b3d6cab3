/* Option keys, and the setters that tables of them share. */
#ifndef FAROUT_JOB_SETTING_H
#define FAROUT_JOB_SETTING_H

#include "job/options.h"

struct key;

/* One option being set. `field` points at the key's member of `options`. */
struct setting {
    farout_options *options;
    const struct key *key;
    const char *value;
    void *field;
    farout_error *error;
};

/* Stores the value, or fails and changes nothing. */
typedef farout_status setter_fn(const struct setting *setting);

/* A table of keys ends with a NULL name. */
struct key {
    const char *name;
    setter_fn *set;
    size_t offset;
    const char *initial;      /* the default, unless that is all zeros */
    const char *choices;      /* for farout_set_choice: "a|b|c", in the order of the field's enum */
    enum selection selection; /* for the keys that say which rows to report */
};

#define FIELD(name) .offset = offsetof(farout_options, name)

extern const struct key farout_tuning_keys[];

static inline const char *key_dashes(const struct key *key)
{
    return key->name[1] ? "--" : "-";
}

farout_status farout_setting_refuse(const struct setting *setting, const char *expected);

setter_fn farout_set_count, farout_set_whole;       /* int64_t: from 1, from 0 */
setter_fn farout_set_size;                          /* size_t: bytes */
setter_fn farout_set_real;                          /* double */
setter_fn farout_set_positive, farout_set_distance; /* double: above 0, from 0 */
setter_fn farout_set_fraction, farout_set_share;    /* the same, up to 1 */
setter_fn farout_set_switch;                        /* bool */
setter_fn farout_set_choice;                        /* an enum */
setter_fn farout_set_text, farout_set_list;         /* char *; a list is joined by commas */
setter_fn farout_set_texts;                         /* struct texts */

#endif
