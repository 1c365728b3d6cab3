/* The usual path of farout_number_scan_marked, for a loop over fields to have inline. */
#ifndef FAROUT_BASE_TEXT_NUMBER_SCAN_H
#define FAROUT_BASE_TEXT_NUMBER_SCAN_H

#include "base/text/number.h"

enum {
    EXACT_DIGITS = 15, /* float64 holds every whole number of this many digits */
    EXACT_POWER = 22   /* 10^22 is the last power of ten that it holds */
};

extern const double farout_powers_of_ten[EXACT_POWER + 1];

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Appends digits to `*number`, which wraps around if there are too many. They are taken up to eight
 * at a time, because a branch on each would be mispredicted once for nearly every number. */
static inline const char *scan_digits(const char *at, const char *end, uint64_t *number)
{
    static const uint32_t shifts[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (uint64_t word; !HOST_IS_BIG_ENDIAN && end - at >= 8;) {
        memcpy(&word, at, sizeof word);
        word ^= 0x3030303030303030U;
        uint64_t others = ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
        unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count); /* in two steps, to allow 64 */
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
        *number = *number * shifts[count] + ((word * 10000 + (word >> 32)) & 0xffffffffU);
        at += count;
        if (others)
            return at;
    }
    for (; at < end && is_digit(*at); at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at;
}

struct scanned {
    double magnitude;
    const char *end;
};

/* Completes a number whose `count` digits are [text, digits_end), and may have an exponent after
 * them. They are `digits` × 10^power, if that has not wrapped around. */
struct scanned farout_number_finish(const char *text, const char *digits_end, const char *end,
                                    uint64_t digits, int64_t count, int64_t power);

static inline __attribute__((always_inline)) const char *
scan_number(const char *text, const char *end, char mark, double *value)
{
    uint64_t negative = *text == '-', digits = 0;
    text += negative | (*text == '+');

    const char *at = scan_digits(text, end, &digits);
    int64_t count = at - text, power = 0;
    if (at < end && *at == mark) {
        const char *fraction = at + 1;
        at = scan_digits(fraction, end, &digits);
        power = fraction - at;
        count -= power;
    }
    if (count == 0)
        return NULL;
    struct scanned number = {.end = at};
    if (count <= EXACT_DIGITS && !(at < end && (*at | 0x20) == 'e'))
        number.magnitude = (double)(int64_t)digits / farout_powers_of_ten[-power];
    else
        number = farout_number_finish(text, at, end, digits, count, power);
    *value = double_from_bits(double_bits(number.magnitude) | negative << 63);
    return number.end;
}

#endif
