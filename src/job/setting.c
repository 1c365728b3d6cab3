/* How each common kind of option value is checked and stored. */
#include "job/setting.h"

#include "base/text/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

farout_status farout_setting_refuse(const struct setting *setting, const char *expected)
{
    return FAROUT_FAIL(setting->error, FAROUT_ERROR_USAGE, "%s%s takes %s, not '%s'",
                       key_dashes(setting->key), setting->key->name, expected, setting->value);
}

farout_status farout_set_count(const struct setting *setting)
{
    int64_t count;
    if (!farout_quantity_count(setting->value, &count) || count < 1)
        return farout_setting_refuse(setting, "a whole number of at least 1");
    *(int64_t *)setting->field = count;
    return FAROUT_OK;
}

farout_status farout_set_size(const struct setting *setting)
{
    size_t bytes;
    if (!farout_quantity_size(setting->value, &bytes) || bytes == 0)
        return farout_setting_refuse(setting, "a size such as 256M or 4G");
    *(size_t *)setting->field = bytes;
    return FAROUT_OK;
}

farout_status farout_set_real(const struct setting *setting)
{
    double score;
    if (!farout_quantity_real(setting->value, &score))
        return farout_setting_refuse(setting, "a number");
    *(double *)setting->field = score == 0 ? 0 : score; /* never -0 */
    return FAROUT_OK;
}

farout_status farout_set_distance(const struct setting *setting)
{
    double distance;
    if (!farout_quantity_real(setting->value, &distance) || distance < 0)
        return farout_setting_refuse(setting, "a number of at least 0");
    *(double *)setting->field = fabs(distance); /* never -0 */
    return FAROUT_OK;
}

farout_status farout_set_fraction(const struct setting *setting)
{
    double fraction;
    if (!farout_quantity_real(setting->value, &fraction) || fraction <= 0 || fraction > 1)
        return farout_setting_refuse(setting, "a number above 0 and at most 1");
    *(double *)setting->field = fraction;
    return FAROUT_OK;
}

farout_status farout_set_switch(const struct setting *setting)
{
    bool yes = strcmp(setting->value, "yes") == 0;
    if (!yes && strcmp(setting->value, "no") != 0)
        return farout_setting_refuse(setting, "yes|no");
    *(bool *)setting->field = yes;
    return FAROUT_OK;
}

farout_status farout_set_choice(const struct setting *setting)
{
    const char *choice = setting->key->choices;
    for (unsigned index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strlen(setting->value) == length && memcmp(setting->value, choice, length) == 0) {
            *(unsigned *)setting->field = index;
            return FAROUT_OK;
        }
        choice += length + (choice[length] == '|');
    }
    return farout_setting_refuse(setting, setting->key->choices);
}

farout_status farout_set_text(const struct setting *setting)
{
    char *copy = strdup(setting->value);
    if (!copy)
        return FAROUT_FAIL_MEMORY(setting->error);
    free(*(char **)setting->field);
    *(char **)setting->field = copy;
    return FAROUT_OK;
}

/* A list that is given again grows, and the empty text clears it. */
farout_status farout_set_list(const struct setting *setting)
{
    char **list = setting->field, *longer = NULL;
    if (*setting->value &&
        asprintf(&longer, "%s%s%s", *list ? *list : "", *list ? "," : "", setting->value) < 0)
        return FAROUT_FAIL_MEMORY(setting->error);
    free(*list);
    *list = longer;
    return FAROUT_OK;
}

farout_status farout_set_whole(const struct setting *setting)
{
    int64_t number;
    if (!farout_quantity_count(setting->value, &number))
        return farout_setting_refuse(setting, "a whole number of at least 0");
    *(int64_t *)setting->field = number;
    return FAROUT_OK;
}

farout_status farout_set_positive(const struct setting *setting)
{
    double number;
    if (!farout_quantity_real(setting->value, &number) || number <= 0)
        return farout_setting_refuse(setting, "a number above 0");
    *(double *)setting->field = number;
    return FAROUT_OK;
}

farout_status farout_set_share(const struct setting *setting)
{
    double share;
    if (!farout_quantity_real(setting->value, &share) || share < 0 || share > 1)
        return farout_setting_refuse(setting, "a number from 0 to 1");
    *(double *)setting->field = share;
    return FAROUT_OK;
}

/* For values that may have commas in them. */
farout_status farout_set_texts(const struct setting *setting)
{
    if (*setting->value)
        return farout_texts_add(setting->field, setting->value, setting->error);
    farout_texts_free(setting->field);
    return FAROUT_OK;
}
