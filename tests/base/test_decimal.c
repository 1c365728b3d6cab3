/* Decimal text is the shortest that reads back, at every magnitude. */
#include "base/numbers.h"
#include "base/text/decimal.h"
#include "check.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static void check_text(double value, const char *expected)
{
    char text[DECIMAL_SIZE];
    CHECK(farout_decimal_real(value, text) == strlen(expected));
    CHECK_TEXT(text, expected);
}

static int significant_digits(const char *text)
{
    int count = 0;
    int through_last_nonzero = 0;
    for (text += strspn(text, "0."); *text && *text != 'e'; text++) {
        count += *text != '.';
        if (*text != '.' && *text != '0')
            through_last_nonzero = count;
    }
    return through_last_nonzero;
}

static void check_shortest(double value)
{
    char text[DECIMAL_SIZE];
    char other[64];
    farout_decimal_real(value, text);
    CHECK_THAT(strtod(text, NULL) == value, "%a came out as %s", value, text);
    int digits = significant_digits(text);
    if (digits > 1) {
        snprintf(other, sizeof other, "%.*e", digits - 2, value);
        CHECK_THAT(strtod(other, NULL) != value, "%s is shorter than %s", other, text);
    }
    snprintf(other, sizeof other, "%.*e", digits - 1, value);
    CHECK_THAT(strtod(other, NULL) != value || strtold(other, NULL) == strtold(text, NULL),
               "%s is nearer than %s", other, text);
}

static void check_neighbourhood(double value)
{
    check_shortest(nextafter(value, 0));
    check_shortest(value);
    check_shortest(nextafter(value, INFINITY));
}

static void check_integer(int64_t value)
{
    char text[DECIMAL_SIZE], expected[DECIMAL_SIZE];
    snprintf(expected, sizeof expected, "%" PRId64, value);
    CHECK(farout_decimal_integer(value, text) == strlen(expected));
    CHECK_TEXT(text, expected);
}

int main(void)
{
    check_text(0, "0");
    check_text(-7, "-7");
    check_text(0.85, "0.85");
    check_text(0.1 + 0.2, "0.30000000000000004");
    check_text(1200, "1200");
    check_text(1e-4, "0.0001");
    check_text(1.5e-5, "1.5e-05");
    check_text(1e15, "1000000000000000");
    check_text(1e16, "1e+16");
    check_text(1e23, "1e+23");
    check_text(0x1p-44, "5.684341886080802e-14");
    check_text(DBL_MAX, "1.7976931348623157e+308");
    check_text(DBL_TRUE_MIN, "5e-324");
    check_text(INFINITY, "inf");

    check_integer(INT64_MIN);
    for (int64_t ten = 1; ten <= INT64_MAX / 10; ten *= 10)
        for (int64_t step = -1; step <= 1; step++)
            check_integer(10 * ten + step);
    for (int64_t i = 0; i < 10000; i++) {
        check_integer(i * 10001);
        check_integer((int64_t)random_bits((uint64_t)i) >> i % 64);
    }

    for (int exponent = -1073; exponent < 1024; exponent++)
        check_neighbourhood(ldexp(1, exponent));
    for (int exponent = -320; exponent <= 308; exponent++)
        check_neighbourhood(pow(10, exponent));
    for (uint64_t i = 0; i < 100000; i++) {
        double mantissa = 1 + (double)(random_bits(i) >> 12) * 0x1p-52;
        check_shortest(ldexp(mantissa, (int)(i % 110) - 50));
        check_shortest(ldexp((float)mantissa, (int)(i % 110) - 50));
        check_shortest((double)(i + 1) / 1000);
    }
    return 0;
}
