/* Decimal to binary conversion. Up to 19 digits times 10^±27, which is nearly every number in real
 * files, is done in exact integer arithmetic and rounded once. The rest goes to strtod. */
#include "table/number.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    INTEGER_DIGITS = 19,  /* these always fit in 64 bits */
    LARGEST_POWER = 27,   /* 5^27 < 2^63 */
    EXACT_POWER = 22,     /* 10^22 is the last power of ten that float64 holds */
    DECIDING_DIGITS = 770 /* a point halfway between two float64 values has no more digits */
};

static const double powers_of_ten[EXACT_POWER + 1] = {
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

static bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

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

static int64_t leading_zeros(const char *text, const char *end, char mark)
{
    int64_t zeros = 0;
    for (; text < end && (*text == '0' || *text == mark); text++)
        zeros += *text == '0';
    return zeros;
}

const char *farout_number_scan_marked(const char *text, const char *end, char mark, double *value)
{
    if (text == end)
        return NULL;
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
    const char *digits_end = at;
    if (at < end && (*at | 0x20) == 'e')
        at = scan_exponent(at, end, &power);

    double magnitude;
    if (count > INTEGER_DIGITS)
        count -= leading_zeros(text, digits_end, mark);
    if (count > INTEGER_DIGITS || power < -LARGEST_POWER || power > LARGEST_POWER)
        magnitude = round_slowly(text, digits_end, power);
    else if (digits >> 53 == 0 && power <= 0 && power >= -EXACT_POWER)
        magnitude = (double)(int64_t)digits / powers_of_ten[-power];
    else
        magnitude = digits ? round_exactly(digits, (int)power) : 0;
    *value = double_from_bits(double_bits(magnitude) | negative << 63);
    return at;
}

const char *farout_number_scan(const char *text, const char *end, double *value)
{
    return farout_number_scan_marked(text, end, '.', value);
}
