/* Decimal to binary conversion. Up to 19 digits times 10^±27, which is nearly every number in real
 * files, is done in exact integer arithmetic and rounded once. The rest goes to strtod. */
#include "base/text/number_scan.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    INTEGER_DIGITS = 19,  /* these always fit in 64 bits */
    LARGEST_POWER = 27,   /* 5^27 < 2^63 */
    DECIDING_DIGITS = 770 /* a point halfway between two float64 values has no more digits */
};

const double farout_powers_of_ten[EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static const uint64_t powers_of_five[LARGEST_POWER + 1] = {1U,
                                                           5U,
                                                           25U,
                                                           125U,
                                                           625U,
                                                           3125U,
                                                           15625U,
                                                           78125U,
                                                           390625U,
                                                           1953125U,
                                                           9765625U,
                                                           48828125U,
                                                           244140625U,
                                                           1220703125U,
                                                           6103515625U,
                                                           30517578125U,
                                                           152587890625U,
                                                           762939453125U,
                                                           3814697265625U,
                                                           19073486328125U,
                                                           95367431640625U,
                                                           476837158203125U,
                                                           2384185791015625U,
                                                           11920928955078125U,
                                                           59604644775390625U,
                                                           298023223876953125U,
                                                           1490116119384765625U,
                                                           7450580596923828125U};

static double power_of_two(int exponent)
{
    return double_from_bits((uint64_t)(1023 + exponent) << 52);
}

/* digits × 10^power, for digits > 0 and |power| <= LARGEST_POWER. */
static double round_exactly(uint64_t digits, int power)
{
    if (power >= 0)
        return (double)((__uint128_t)digits * powers_of_five[power]) * power_of_two(power);

    /* With both top bits set the quotient has 62 or 63 bits. Its lowest stands in for any
     * remainder, which is all that rounding to 53 bits needs to know. */
    int up = __builtin_clzll(digits), down = __builtin_clzll(powers_of_five[-power]);
    uint64_t divisor = powers_of_five[-power] << down;
    __uint128_t dividend = (__uint128_t)(digits << up) << 62;
    uint64_t quotient = (uint64_t)(dividend / divisor);
    quotient |= (uint64_t)dividend != quotient * divisor;
    return (double)(int64_t)quotient * power_of_two(power + down - up - 62);
}

/* The digits of [text, end) × 10^power. Written without a decimal mark, they mean the same to
 * strtod in every locale. */
static __attribute__((noinline)) double round_slowly(const char *text, const char *end,
                                                     int64_t power)
{
    char plain[DECIDING_DIGITS + 32];
    size_t length = 0;
    for (; text < end; text++) {
        if (!is_digit(*text) || (*text == '0' && length == 0))
            continue;
        if (length <= DECIDING_DIGITS) {
            plain[length++] = *text;
            continue;
        }
        power++;
        if (*text != '0')
            plain[DECIDING_DIGITS] = '1';
    }
    snprintf(plain + length, sizeof plain - length, "e%lld", (long long)power);
    return length ? strtod(plain, NULL) : 0;
}

/* `mark` points at an E. Without digits after it, it is not part of the number. */
static const char *scan_exponent(const char *mark, const char *end, int64_t *power)
{
    const char *at = mark + 1;
    bool negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end || !is_digit(*at))
        return mark;
    int64_t exponent = 0;
    for (; at < end && is_digit(*at); at++)
        if (exponent < INT32_MAX)
            exponent = exponent * 10 + (*at - '0');
    *power += negative ? -exponent : exponent;
    return at;
}

static int64_t leading_zeros(const char *text, const char *end)
{
    int64_t zeros = 0;
    for (; text < end && (*text == '0' || !is_digit(*text)); text++)
        zeros += *text == '0';
    return zeros;
}

struct scanned farout_number_finish(const char *text, const char *digits_end, const char *end,
                                    uint64_t digits, int64_t count, int64_t power)
{
    struct scanned number = {0, digits_end};
    if (digits_end < end && (*digits_end | 0x20) == 'e')
        number.end = scan_exponent(digits_end, end, &power);
    if (count > INTEGER_DIGITS)
        count -= leading_zeros(text, digits_end);
    if (count > INTEGER_DIGITS || power < -LARGEST_POWER || power > LARGEST_POWER)
        number.magnitude = round_slowly(text, digits_end, power);
    else if (digits >> 53 == 0 && power <= 0 && power >= -EXACT_POWER)
        number.magnitude = (double)(int64_t)digits / farout_powers_of_ten[-power];
    else if (digits > 0)
        number.magnitude = round_exactly(digits, (int)power);
    return number;
}

const char *farout_number_scan_marked(const char *text, const char *end, char mark, double *value)
{
    return text == end ? NULL : scan_number(text, end, mark, value);
}

const char *farout_number_scan(const char *text, const char *end, double *value)
{
    return farout_number_scan_marked(text, end, '.', value);
}
