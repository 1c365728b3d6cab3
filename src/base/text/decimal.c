/* Finds the shortest decimal inside a float64's rounding interval. Everyday magnitudes are done
 * exactly in 128-bit integers; the rest, many times slower, by trial with the C library. */
#include "base/text/decimal.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned __int128 uint128;

/* digits × 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static const uint64_t TENS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

static uint64_t power_of_five(int power)
{
    return TENS[power] >> power;
}

/* For 1e-13 <= value < 1e15, where `power` is at most 31 and the products stay below 2^128. */
static struct decimal shortest_exact(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int binary = (int)(bits >> 52) - 1022; /* value = mantissa × 2^(binary - 53) */
    uint64_t mantissa = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)1 << 52;
    /* value × 10^power lies in [1e16, 2e17), so its interval is wider than 1. */
    int power = 32 - (int)((binary - 1) * 0.30102999566398120 + 16);
    uint128 five = (uint128)power_of_five(power / 2) * power_of_five(power - power / 2);
    int shift = 55 - binary - power;

    /* In quarters of the last place. The gap below a power of two is half the gap above, and a
     * reader rounds a tie to the even mantissa. */
    uint128 middle = five * mantissa * 4;
    uint128 below = middle - five * (mantissa == (uint64_t)1 << 52 ? 1 : 2) + (mantissa & 1);
    uint128 above = middle + five * 2 - (mantissa & 1);
    uint64_t low = (uint64_t)((below - 1) >> shift) + 1;
    uint64_t high = (uint64_t)(above >> shift);

    uint64_t unit = 1;
    for (; (low + 9) / 10 <= high / 10; power--, unit *= 10) {
        low = (low + 9) / 10;
        high /= 10;
    }
    /* Of the shortest, take the one nearest to the value. */
    uint64_t digits = (uint64_t)(middle >> shift) / unit;
    uint128 halfway = (uint128)(2 * digits + 1) * unit << (shift - 1);
    digits += middle > halfway || (middle == halfway && (digits & 1));
    return (struct decimal){digits < low ? low : digits > high ? high : digits, -power};
}

static bool reads_back(struct decimal decimal, double value)
{
    char text[DECIMAL_SIZE * 2]; /* with no decimal point, so the locale plays no part */
    snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
    return strtod(text, NULL) == value;
}

static struct decimal rounded(double value, int places)
{
    char text[DECIMAL_SIZE * 2];
    snprintf(text, sizeof text, "%.*e", places - 1, value);
    const char *mark = strrchr(text, 'e');
    struct decimal decimal = {0, (int)strtol(mark + 1, NULL, 10) - (places - 1)};
    for (const char *digit = text; digit < mark; digit++) {
        if (*digit >= '0' && *digit <= '9')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*digit - '0');
    }
    return decimal;
}

static struct decimal shortest_by_trial(double value)
{
    /* A normal number that needs fewer than 15 digits gives them, and zeros, at 15. */
    for (int places = isnormal(value) ? 15 : 1; places < 17; places++) {
        struct decimal decimal = rounded(value, places);
        if (reads_back(decimal, value))
            return decimal;
        decimal.digits++; /* the interval of a power of two reaches farther up than down */
        if (reads_back(decimal, value))
            return decimal;
    }
    return rounded(value, 17);
}

/* 1233 / 4096 is just under log10(2). */
static int count_digits(uint64_t value)
{
    int fewest = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;
    return fewest + ((value | 1) >= TENS[fewest]);
}

/* Writes the last `count` of the eight digits of `value`, and fills the rest of eight bytes. The
 * halves of one word are divided together: by 100, and then their halves by 10. */
static char *put_eight(char *text, uint64_t value, int count)
{
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
    uint64_t digits = tens | (pairs - 10 * tens) << 8;
    uint64_t bytes = htole64((digits + 0x3030303030303030) >> 8 * (8 - count));
    memcpy(text, &bytes, sizeof bytes);
    return text + count;
}

/* It may write up to seven bytes past the digits. */
static char *put_digits(char *text, uint64_t value)
{
    int count = count_digits(value);
    if (count > 16)
        text = put_eight(text, value / TENS[16], count - 16);
    if (count > 8)
        text = put_eight(text, value / TENS[8] % TENS[8], count > 16 ? 8 : count - 8);
    return put_eight(text, value % TENS[8], count > 8 ? 8 : count);
}

static char *put_zeros(char *text, int count)
{
    return (char *)memset(text, '0', (size_t)count) + count;
}

/* Puts a point after the first `whole` digits, unless that is all of them. */
static char *put_pointed(char *text, uint64_t digits, int whole)
{
    char *end = put_digits(text + 1, digits);
    memmove(text, text + 1, (size_t)whole);
    text[whole] = '.';
    return end - (end == text + 1 + whole);
}

static char *put_decimal(char *text, struct decimal decimal)
{
    for (; decimal.digits % 10 == 0; decimal.exponent++)
        decimal.digits /= 10;
    int whole = count_digits(decimal.digits) + decimal.exponent;
    if (whole < -3 || whole > 16) {
        text = stpcpy(put_pointed(text, decimal.digits, 1), whole > 0 ? "e+" : "e-");
        int exponent = abs(whole - 1);
        return put_digits(put_zeros(text, exponent < 10), (uint64_t)exponent);
    }
    if (whole <= 0)
        return put_digits(put_zeros(stpcpy(text, "0."), -whole), decimal.digits);
    if (decimal.exponent >= 0)
        return put_zeros(put_digits(text, decimal.digits), decimal.exponent);
    return put_pointed(text, decimal.digits, whole);
}

size_t farout_decimal_real(double value, char text[DECIMAL_SIZE])
{
    char *end = text;
    if (signbit(value) && !isnan(value))
        *end++ = '-';
    value = fabs(value);
    if (value == 0 || !isfinite(value))
        end = stpcpy(end, value == 0 ? "0" : isinf(value) ? "inf" : "nan");
    else if (value >= 1e-13 && value < 1e15)
        end = put_decimal(end, shortest_exact(value));
    else
        end = put_decimal(end, shortest_by_trial(value));
    *end = '\0';
    return (size_t)(end - text);
}

size_t farout_decimal_integer(int64_t value, char text[DECIMAL_SIZE])
{
    *text = '-';
    char *end = put_digits(text + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
    *end = '\0';
    return (size_t)(end - text);
}
