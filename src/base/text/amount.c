/* Strips the signs of an amount from the outside in, since they come in any order: -$5, $-5, ($5)
 * and $(5) are all in use. */
#include "base/text/amount.h"

#include "base/numbers.h"
#include "base/text/number_scan.h"

#define COUNTED(literal)                                                                           \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

/* Each list is in UTF-8, followed by what differs in Windows-1252. */
static const struct text spaces[] = {COUNTED(" "), COUNTED("\u00a0"), COUNTED("\u202f"),
                                     COUNTED("\xa0")};
static const struct text minus_signs[] = {COUNTED("-"), COUNTED("−"), COUNTED("–")};
static const struct text units[] = {
    COUNTED("US$"), COUNTED("CA$"), COUNTED("AU$"),  COUNTED("NZ$"),  COUNTED("HK$"),
    COUNTED("A$"),  COUNTED("C$"),  COUNTED("R$"),   COUNTED("$"),    COUNTED("%"),
    COUNTED("€"),   COUNTED("£"),   COUNTED("¥"),    COUNTED("￥"),   COUNTED("₹"),
    COUNTED("₽"), COUNTED("₩"),   COUNTED("₺"),    COUNTED("₪"),    COUNTED("₴"),
    COUNTED("₫"),   COUNTED("₱"),   COUNTED("₦"),    COUNTED("฿"),    COUNTED("¢"),
    COUNTED("zł"),  COUNTED("Kč"),  COUNTED("\x80"), COUNTED("\xa3"), COUNTED("\xa5")};
/* Letters count as a currency only next to a space, so that a code such as EUR12 stays a word. */
static const struct text leading_codes[] = {COUNTED("USD "), COUNTED("EUR "), COUNTED("GBP "),
                                            COUNTED("CHF "), COUNTED("kr ")};
static const struct text trailing_codes[] = {COUNTED(" USD"), COUNTED(" EUR"), COUNTED(" GBP"),
                                             COUNTED(" CHF"), COUNTED(" kr")};

static bool take_first(struct text *cell, const struct text *signs, size_t count)
{
    for (const struct text *sign = signs; sign < signs + count; sign++) {
        if (cell->length > sign->length && *cell->bytes == *sign->bytes &&
            memcmp(cell->bytes, sign->bytes, sign->length) == 0) {
            *cell = (struct text){cell->bytes + sign->length, cell->length - sign->length};
            return true;
        }
    }
    return false;
}

static bool take_last(struct text *cell, const struct text *signs, size_t count)
{
    for (const struct text *sign = signs; sign < signs + count; sign++) {
        if (cell->length > sign->length &&
            cell->bytes[cell->length - 1] == sign->bytes[sign->length - 1] &&
            memcmp(cell->bytes + cell->length - sign->length, sign->bytes, sign->length) == 0) {
            cell->length -= sign->length;
            return true;
        }
    }
    return false;
}

static bool take_either(struct text *cell, const struct text *signs, size_t count)
{
    return take_first(cell, signs, count) || take_last(cell, signs, count);
}

static bool take_unit(struct text *cell)
{
    return take_either(cell, units, COUNT_OF(units)) ||
           take_first(cell, leading_codes, COUNT_OF(leading_codes)) ||
           take_last(cell, trailing_codes, COUNT_OF(trailing_codes));
}

static bool take_brackets(struct text *cell)
{
    if (cell->length < 3 || cell->bytes[0] != '(' || cell->bytes[cell->length - 1] != ')')
        return false;
    *cell = (struct text){cell->bytes + 1, cell->length - 2};
    return true;
}

static bool is_bare(struct text cell)
{
    return (is_digit(*cell.bytes) || *cell.bytes == '.' || *cell.bytes == ',') &&
           is_digit(cell.bytes[cell.length - 1]);
}

/* Whether the cell has no digit, or a letter before its first. This rejects most words before the
 * slower search for signs. */
static bool is_code(struct text cell)
{
    size_t first = 0;
    while (first < cell.length && !is_digit(cell.bytes[first]))
        first++;
    return first == cell.length ||
           (first > 0 && cell.bytes[first - 1] >= 'A' && cell.bytes[first - 1] <= 'z');
}

bool farout_amount_strip(struct text *cell, bool *negative)
{
    if (is_bare(*cell) || is_code(*cell))
        return false;
    bool has_unit = false, has_sign = false;
    *negative = false;
    while (!is_bare(*cell)) {
        if (!has_unit && take_unit(cell))
            has_unit = true;
        else if (!has_sign &&
                 (take_brackets(cell) || take_either(cell, minus_signs, COUNT_OF(minus_signs))))
            has_sign = *negative = true;
        else if (!has_sign && take_first(cell, &(struct text)COUNTED("+"), 1))
            has_sign = true;
        else if (!take_either(cell, spaces, COUNT_OF(spaces)))
            return false;
    }
    return true;
}

bool farout_amount_is_zero(struct text cell)
{
    bool has_dash = *cell.bytes == '-' || cell.bytes[cell.length - 1] == '-';
    if (!has_dash || memchr(cell.bytes, '%', cell.length) || !take_unit(&cell))
        return false;
    while (take_either(&cell, spaces, COUNT_OF(spaces)))
        continue;
    return text_is(cell, "-");
}
