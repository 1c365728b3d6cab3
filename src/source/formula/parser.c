/* Reports a formula's faults, and finds the names of columns in it. */
#include "source/formula/parser.h"

#include "base/text/utf8.h"
#include "source/columns.h"

#include <stdarg.h>
#include <stdlib.h>

struct term *farout_parse_fail(struct parser *parser, const char *format, ...)
{
    char cause[800];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (!parser->failed)
        farout_describe(parser->error, 0, "%s '%s': %s", parser->option,
                        farout_excerpt(text_of(parser->formula->text)).text, cause);
    parser->failed = true;
    parser->at = "";
    return parser->formula->terms;
}

struct term *farout_parse_expected(struct parser *parser, const char *what)
{
    if (!*parser->at)
        return farout_parse_fail(parser, "%s should follow", what);
    return farout_parse_fail(parser, "%s should stand before '%s'", what,
                             farout_excerpt(text_of(parser->at)).text);
}

/* ---- Columns ---- */

struct match farout_match_name(const struct parser *parser, struct text text)
{
    struct match best = {0};
    for (int any_case = 0; any_case <= !parser->exact_names; any_case++) {
        size_t to_beat = best.length;
        for (size_t c = 0; c < parser->source->column_count; c++) {
            const char *name = parser->source->columns[c].name;
            size_t length = strlen(name);
            if (length <= to_beat || length < best.length || length > text.length ||
                !farout_name_starts_with(name, (struct text){text.bytes, length}, any_case) ||
                (is_word_byte(name[length - 1]) && is_word_byte(text.bytes[length])))
                continue;
            best = (struct match){c, length, length == best.length};
        }
    }
    return best;
}

size_t farout_name_length(struct parser *parser)
{
    const char *at = skip_space(parser);
    size_t length = farout_match_name(parser, text_of(at)).length;
    return length > strspn(at, "+-*/^()!<>=~") ? length : 0;
}

struct term *farout_refuse_name(struct parser *parser, struct text name)
{
    parser->formula->lacks_column |= !parser->failed;
    return farout_parse_fail(parser, "%s", farout_columns_lack(parser->source, name).message);
}

struct term *farout_column_term(struct parser *parser, struct text name)
{
    const struct source *source = parser->source;
    struct match match = farout_match_name(parser, name);
    if (match.length < name.length || name.length == 0) {
        char *end;
        match = (struct match){strtoul(name.bytes, &end, 10), 0, false};
        if (strspn(name.bytes, DIGITS) != name.length || name.length == 0 ||
            match.column >= source->column_count)
            return farout_refuse_name(parser, name);
    }
    if (match.twice)
        return farout_parse_fail(
            parser,
            "several columns of %s are named '%s'; give the number of the one you mean, "
            "as in `%zu`",
            source->first_file, farout_excerpt(name).text, match.column);
    if (source->columns[match.column].type == VALUE_OTHER)
        return farout_parse_fail(parser, "column %s holds neither numbers nor text",
                                 farout_excerpt(name).text);
    return add(parser, (struct term){.operation = OP_COLUMN, .column = match.column});
}
