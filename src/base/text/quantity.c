/* Reads numbers, counts and sizes as users type them. */
#include "base/text/quantity.h"

#include "base/numbers.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* Reads the number that `text` starts with and returns what follows it, or NULL. */
static const char *leading_real(const char *text, double *value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    char *end;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    /* strtod also takes leading blanks, hexadecimal and "nan". */
    bool decimal = end > text && end <= text + strspn(text, DIGITS "+-.eE");
    return decimal && isfinite(*value) ? end : NULL;
}

bool farout_quantity_real(const char *text, double *value)
{
    const char *rest = leading_real(text, value);
    return rest && !*rest;
}

bool farout_quantity_count(const char *text, int64_t *value)
{
    if (*text && !text[strspn(text, DIGITS)]) { /* exact beyond 2^53 */
        errno = 0;
        *value = strtoll(text, NULL, 10);
        return errno == 0;
    }
    double real;
    if (!farout_quantity_real(text, &real) || real < 0 || real >= 0x1p63 || real != floor(real))
        return false;
    *value = (int64_t)real;
    return true;
}

bool farout_quantity_size(const char *text, size_t *value)
{
    static const char *const prefixes[] = {"Kk", "Mm", "Gg", "Tt"};
    double bytes;
    const char *unit = leading_real(text, &bytes);
    if (!unit)
        return false;
    for (size_t i = 0; *unit && i < COUNT_OF(prefixes); i++) {
        if (strchr(prefixes[i], *unit)) {
            bytes = ldexp(bytes, 10 * (int)(i + 1));
            unit += unit[1] == 'i' ? 2 : 1;
            break;
        }
    }
    if (*unit == 'B' || *unit == 'b')
        unit++;
    if (*unit || bytes < 0 || bytes >= 0x1p62)
        return false;
    *value = (size_t)bytes;
    return true;
}
