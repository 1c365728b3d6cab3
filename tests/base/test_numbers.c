/* The number parser against strtod, the gaps among categories, and the checksum against its
 * published check value. */
#include "base/checksum.h"
#include "base/numbers.h"
#include "base/text/number.h"
#include "check.h"

#include <inttypes.h>
#include <math.h>

static void check_text(const char *text)
{
    const char *end = text + strlen(text);
    double value, expected = strtod(text, NULL);
    CHECK_THAT(farout_number_scan(text, end, &value) == end, "%s is not read whole", text);
    CHECK_THAT(double_bits(value) == double_bits(expected), "%s gives %a, not %a", text, value,
               expected);
}

static void check_random_digits(void)
{
    for (uint64_t i = 0; i < 300000; i++) {
        char text[64];
        uint64_t digits = random_bits(3 * i) >> random_bits(3 * i + 1) % 64;
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits,
                 (int)(random_bits(3 * i + 2) % 70) - 35);
        check_text(text);
        snprintf(text, sizeof text, "%.*f", (int)(i % 24), -ldexp((double)digits, -(int)(i % 67)));
        check_text(text);
    }
}

/* Numbers exactly halfway between two float64 values, and their neighbours in the last digit. */
static void check_ties(void)
{
    for (uint64_t i = 0; i < 30000; i++) {
        uint64_t digits = random_bits(i) >> 10 | (uint64_t)1 << 53 | 1;
        for (int power = 0; power <= 3; power++, digits *= 5) {
            for (uint64_t near = digits - 1; near <= digits + 1; near++) {
                char text[64];
                snprintf(text, sizeof text, "%" PRIu64 "e-%d", near, power);
                check_text(text);
            }
        }
    }
}

static void check_checksum(void)
{
    CHECK(farout_checksum(0, "123456789", 9) == 0xe3069283);
    char bytes[100];
    for (size_t size = 0; size < sizeof bytes; size++) {
        bytes[size] = (char)random_bits(size);
        CHECK(farout_checksum(farout_checksum(0, bytes, size / 3), bytes + size / 3,
                              size - size / 3) == farout_checksum_portable(0, bytes, size));
    }
}

static void check_categories(void)
{
    static const char *const categories[] = {"NA", "Na", " None", "-", "."};
    static const char *const gaps[] = {"", " ", "N/A", "NaN", "null", "?"};
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        CHECK(!farout_category_is_missing(text_of(categories[i])));
    for (size_t i = 0; i < COUNT_OF(gaps); i++)
        CHECK(farout_category_is_missing(text_of(gaps[i])));
}

int main(void)
{
    static const char *const edges[] = {"0",
                                        "-0",
                                        "0e999999999999",
                                        "1e-999999999999",
                                        "1e309",
                                        "1.7976931348623158e308",
                                        "2.4703282292062328e-324",
                                        "0.00000000000000000000000000000000000001",
                                        "18446744073709551616",
                                        "00000000000000000000001.5"};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        check_text(edges[i]);
    check_random_digits();
    check_ties();
    check_categories();
    check_checksum();
    return 0;
}
