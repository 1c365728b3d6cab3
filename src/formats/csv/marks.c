/* Reads a cell in both notations, to see which of them it allows. */
#include "formats/csv/marks.h"

#include <arpa/inet.h>
#include <math.h>

enum cell_kind farout_dialect_cell(const struct dialect *dialect, struct text cell, double *value)
{
    enum cell_kind kind = farout_cell_parse(cell, dialect->notation, value);
    if (kind != CELL_WORD || !farout_list_has(dialect->na, cell))
        return kind;
    *value = NAN;
    return CELL_MISSING;
}

enum cell_kind farout_dialect_any_cell(const struct dialect *dialect, struct text cell,
                                       double *value)
{
    enum cell_kind kind = farout_dialect_cell(dialect, cell, value);
    if (kind != CELL_WORD || !has_point_or_comma(cell))
        return kind;
    return farout_cell_parse(
        cell, dialect->notation == NOTATION_COMMA ? NOTATION_POINT : NOTATION_COMMA, value);
}

bool farout_cell_is_address(struct text cell)
{
    char text[INET_ADDRSTRLEN] = "";
    return cell.length < sizeof text &&
           inet_pton(AF_INET, memcpy(text, cell.bytes, cell.length), &(struct in_addr){0}) == 1;
}

uint8_t farout_cell_mark(const struct dialect *dialect, struct text cell)
{
    double value;
    enum cell_kind kind = farout_cell_parse(cell, NOTATION_POINT, &value);
    bool marked = has_point_or_comma(cell), point = kind == CELL_NUMBER;
    bool comma = marked && farout_cell_parse(cell, NOTATION_COMMA, &value) == CELL_NUMBER;
    if (!point && !comma)
        return kind == CELL_WORD && !farout_list_has(dialect->na, cell) ? MARK_WORD : 0;
    if (!comma)
        return marked ? MARK_POINT : MARK_WHOLE;
    bool has_comma = memchr(cell.bytes, ',', cell.length);
    if (point)
        return has_comma ? MARK_AMBIGUOUS_COMMA : MARK_AMBIGUOUS_POINT;
    /* Away from semicolons, 192.168.100.200 is more likely an address than a number. */
    return has_comma || dialect->delimiter == ';' ? MARK_COMMA : MARK_WORD;
}

void farout_example_keep(struct mark_example *kept, struct mark_example other)
{
    tally_add(&kept->place, other.place);
    if (other.place.count > 0 && kept->place.file == other.place.file &&
        kept->place.line == other.place.line)
        memcpy(kept->text, other.text, sizeof kept->text);
}
