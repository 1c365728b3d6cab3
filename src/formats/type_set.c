/* Chooses among the types of numbers, and text. */
#include "formats/type_set.h"

#include "base/text/number.h"

enum value_type farout_type_holding(unsigned set)
{
    unsigned types = set & ((1U << VALUE_OTHER) - 1);
    if (types == 0)
        return VALUE_FLOAT64;
    enum value_type type = VALUE_TEXT;
    while (!(types & 1U << type))
        type--;
    if (types != 1U << type && type != VALUE_TEXT && type != VALUE_UINT64)
        type = type >= VALUE_FLOAT16 ? VALUE_FLOAT64 : VALUE_INT64;
    bool loses = (type == VALUE_UINT64 && set & SEEN_NEGATIVE) ||
                 (type == VALUE_FLOAT64 && set & SEEN_HUGE_INTEGER);
    return loses ? VALUE_TEXT : type;
}

/* Digits with a needless 0, as in 007 or a declination of -00, or a telephone number's +. */
static bool is_code(struct text whole)
{
    enum { SHORTEST_TELEPHONE = 8 };
    size_t sign = *whole.bytes == '-' || *whole.bytes == '+';
    return (whole.length - sign > 1 && whole.bytes[sign] == '0') ||
           (*whole.bytes == '+' && whole.length - sign >= SHORTEST_TELEPHONE);
}

static bool is_all_digits(struct text text)
{
    size_t i = text.length > 0 && (*text.bytes == '-' || *text.bytes == '+');
    while (i < text.length && text.bytes[i] >= '0' && text.bytes[i] <= '9')
        i++;
    return i == text.length;
}

enum value_type farout_type_of_text(struct text text, double value)
{
    text = farout_text_trim(text);
    __int128_t whole;
    if (farout_whole_parse(text, &whole)) {
        if (is_code(text) || whole < INT64_MIN || whole > UINT64_MAX)
            return VALUE_TEXT;
        return whole > INT64_MAX ? VALUE_UINT64 : VALUE_INT64;
    }
    if (is_all_digits(text))
        return VALUE_TEXT;
    bool truth =
        value == 1 ? farout_text_is_any_case(text, "true") : farout_text_is_any_case(text, "false");
    return truth ? VALUE_BOOL : VALUE_FLOAT64;
}
