/* A row is a line of totals if it matches the sums of the other rows more closely than chance
 * would. The chance that is allowed depends on the row's label and its place.
 *
 * The sums may be rounded. A label such as Total, or a place before a blank line or the end of the
 * file, lets a looser match count, which matters in a table of a few rows. Subtotals are found in
 * the same way. A line of means must stand last or just below totals. A file's first row may be the
 * totals of the rest; if that is still a forecast after the sample, and the end of the file proves
 * it wrong, the file is refused. */
#include "formats/csv/totals.h"

#include "base/numbers.h"
#include "formats/csv/marks.h"

#include <math.h>

/* Further into a group than this, only the last row of a block is tried. */
enum { CHECKED_ROWS = 2000, FEWEST_ROWS = 3, MOST_SINGLE_ROW_BLOCKS = 3 };

#define LARGEST_ERROR 0.05 /* of a sum, from adding rounded values */
#define FLOAT32_ERROR 1e-6
#define MISMATCH_ODDS 3 /* more columns give more ways to match by accident */

/* The largest chances at which a row is taken for totals. */
#define NAMED_CHANCE 0.05
#define LABELLED_CHANCE 1e-3
#define UNLIKELY 1e-3 /* a factor for each thing that speaks against it */

/* ---- Labels ---- */

static bool is_letter(char c)
{
    return (c & 0x80) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool has_word(struct text text, const char *const *words)
{
    for (size_t start = 0, end = 0; start < text.length; start = ++end) {
        while (end < text.length && is_letter(text.bytes[end]))
            end++;
        for (const char *const *word = words; end > start && *word; word++)
            if (farout_text_is_any_case((struct text){text.bytes + start, end - start}, *word))
                return true;
    }
    return false;
}

bool farout_text_names_total(struct text text)
{
    static const char *const words[] = {"total",  "totals", "subtotal",      "sum",    "totale",
                                        "totaal", "totalt", "totaux",        "summe",  "summa",
                                        "suma",   "soma",   "zwischensumme", "gesamt", "somme",
                                        "razem",  "celkem", "toplam",        "Итого",  "Всего",
                                        "合計",   "合计",   "总计",          "합계",   NULL};
    return has_word(text, words);
}

static bool names_mean(struct text text)
{
    static const char *const words[] = {"mean",         "average", "avg",   "mittelwert",
                                        "durchschnitt", "moyenne", "media", "promedio",
                                        "gemiddelde",   NULL};
    return has_word(text, words);
}

/* A cell such as 0 or true has no digit to go by, and counts as a whole number. */
static double last_digit_unit(struct text cell, double value)
{
    int digits = 0;
    for (size_t i = 0; i < cell.length && (digits == 0 || (cell.bytes[i] | 0x20) != 'e'); i++)
        digits += cell.bytes[i] >= (digits ? '0' : '1') && cell.bytes[i] <= '9';
    return digits ? pow(10, floor(log10(fabs(value))) + 1 - digits) : 1;
}

static struct row_text read_row_text(const struct totals *totals, const struct totals_row *row)
{
    struct row_text text = {0};
    const char *at = row->record;
    struct text_field field = {0};
    for (size_t column = 0, j = 0; !field.last; column++) {
        double value;
        at = farout_field_read(at, row->end, totals->dialect->delimiter, &field);
        enum cell_kind kind = farout_dialect_cell(totals->dialect, field.text, &value);
        if (j < totals->count && totals->columns[j] == column)
            text.units[j++] = kind == CELL_NUMBER ? last_digit_unit(field.text, value) : 0;
        text.labelled |= kind == CELL_WORD || (kind == CELL_MISSING && column == 0);
        if (kind != CELL_WORD)
            continue;
        bool margin = farout_text_is_any_case(field.text, "all"); /* pandas' name for either */
        text.named_total |= margin || farout_text_names_total(field.text);
        text.named_mean |= margin || names_mean(field.text);
    }
    return text;
}

/* ---- Groups ---- */

static struct group empty_group(void)
{
    struct group group = {0};
    for (size_t j = 0; j < SUMMED_COLUMNS; j++) {
        group.lows[j] = INFINITY;
        group.highs[j] = -INFINITY;
    }
    return group;
}

static void merge(struct group *group, const struct group *other)
{
    group->rows += other->rows;
    for (size_t j = 0; j < SUMMED_COLUMNS; j++) {
        group->sums[j] += other->sums[j];
        group->gaps[j] += other->gaps[j];
        group->lows[j] = fmin(group->lows[j], other->lows[j]);
        group->highs[j] = fmax(group->highs[j], other->highs[j]);
    }
}

void farout_totals_start(struct totals *totals, const struct dialect *dialect)
{
    *totals = (struct totals){.dialect = dialect, .skips_first = dialect->starts_with_totals};
    for (size_t c = 0; c < dialect->width && totals->count < SUMMED_COLUMNS; c++)
        if (dialect->numeric[c])
            totals->columns[totals->count++] = c;
    for (size_t level = 0; level < TOTALS_LEVELS; level++)
        totals->groups[level] = empty_group();
}

bool farout_totals_checks_each_row(const struct totals *totals)
{
    return totals->groups[0].rows < CHECKED_ROWS;
}

/* Adds row by row, so that the sums do not depend on how the rows are cut into calls. */
static double add_column(double sum, const double *values, size_t rows, size_t width)
{
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; row++)
        sum += values[row * width];
    return sum;
}

void farout_totals_add(struct totals *totals, const double *numbers, size_t rows, size_t width)
{
    struct group *group = &totals->groups[0];
    group->rows += (int64_t)rows;
    totals->single_row_blocks = rows > 0 ? 0 : totals->single_row_blocks;
    for (size_t j = 0; j < totals->count; j++) {
        const double *values = numbers + totals->slots[j];
        double sum = add_column(group->sums[j], values, rows, width);
        for (size_t row = 0; isnan(sum) && row < rows; row++) {
            group->gaps[j] += isnan(values[row * width]) != 0;
            group->sums[j] += isnan(values[row * width]) ? 0 : values[row * width];
        }
        group->sums[j] = isnan(sum) ? group->sums[j] : sum;
    }
}

/* Whether any of the row's numbers is near the sum of those above it. */
static bool is_near_sums(const struct totals *totals, const double *numbers)
{
    const struct group *group = &totals->groups[0];
    bool near = false;
    for (size_t j = 0; j < totals->count; j++)
        near |=
            fabs(numbers[totals->slots[j]] - group->sums[j]) < LARGEST_ERROR * fabs(group->sums[j]);
    return near;
}

static void add_row(struct totals *totals, const double *numbers)
{
    struct group *group = &totals->groups[0];
    group->rows++;
    for (size_t j = 0; j < totals->count; j++) {
        double value = numbers[totals->slots[j]];
        if (isnan(value)) {
            group->gaps[j]++;
            continue;
        }
        group->sums[j] += value;
        group->lows[j] = value < group->lows[j] ? value : group->lows[j];
        group->highs[j] = value > group->highs[j] ? value : group->highs[j];
    }
}

/* ---- Matching ---- */

struct match {
    size_t sums, means, others;     /* the columns in which the row has each */
    double sum_chance, mean_chance; /* that an ordinary row would come as close */
    bool beyond;                    /* one of the sums is larger than any of its terms */
};

static struct match match_row(const struct totals *totals, const struct group *group,
                              const double *values, const struct row_text *text)
{
    struct match match = {.sum_chance = 1, .mean_chance = 1};
    for (size_t j = 0; j < totals->count; j++) {
        double value = values[j], sum = group->sums[j];
        double count = (double)(group->rows - group->gaps[j]);
        if (isnan(value) || count == 0 || (value == 0 && sum == 0))
            continue;
        double largest = fmax(-group->lows[j], group->highs[j]);
        double range = group->highs[j] - group->lows[j], off = fabs(value - sum);
        double unit = text->units[j], noise = FLOAT32_ERROR * fmax(fabs(sum), largest);
        if (off <= unit / 2 + fmin(unit * sqrt(count), LARGEST_ERROR * fabs(sum)) + noise) {
            match.sums++;
            match.sum_chance *= fmin((2 * off + unit) / fmax(fabs(sum), range), 1);
            match.beyond |= fabs(value) > largest;
        } else if (fabs(value - sum / count) <= unit + FLOAT32_ERROR * largest) {
            match.means++;
            match.mean_chance *= fmin((2 * fabs(value - sum / count) + unit) / range, 1);
        } else {
            match.others++;
            match.sum_chance *= MISMATCH_ODDS;
        }
    }
    return match;
}

/* `expected` says that the row is where totals usually are, or that the file has shown some. */
static bool is_totals(struct match match, const struct row_text *text, int64_t rows, bool expected)
{
    if (match.sums == 0)
        return false;
    if (text->named_total && match.others == 0 && (expected || match.beyond))
        return true;
    double limit = match.beyond ? 1 : UNLIKELY;
    if (text->named_total)
        return match.sum_chance < NAMED_CHANCE * limit;
    if (rows < FEWEST_ROWS || !(expected || text->labelled))
        return false;
    limit *= (text->labelled ? 1 : UNLIKELY) * (expected ? 1 : UNLIKELY * UNLIKELY);
    return match.sum_chance < LABELLED_CHANCE * limit;
}

/* A mean looks like any other row, so it needs its name, or totals just above it. */
static bool is_means(struct match match, const struct row_text *text, bool below_totals)
{
    if (match.means == 0 || match.others > 0)
        return false;
    return text->named_mean ? match.mean_chance < NAMED_CHANCE
                            : below_totals && match.mean_chance < LABELLED_CHANCE * UNLIKELY;
}

/* Moves the rows that a total at `level` covers to the level above. */
static void close_groups(struct totals *totals, size_t level)
{
    size_t above = min_size(level + 1, TOTALS_LEVELS - 1);
    for (size_t below = 0; below < above; below++) {
        merge(&totals->groups[above], &totals->groups[below]);
        totals->groups[below] = empty_group();
    }
    totals->any = true;
}

static void gather_summed(const struct totals *totals, const double *numbers,
                          double values[SUMMED_COLUMNS])
{
    for (size_t j = 0; j < totals->count; j++)
        values[j] = numbers[totals->slots[j]];
}

static enum row_verdict judge(struct totals *totals, const struct totals_row *row)
{
    struct row_text text = read_row_text(totals, row);
    double values[SUMMED_COLUMNS];
    gather_summed(totals, row->numbers, values);
    bool below_totals = totals->any && totals->groups[0].rows == 0;
    struct group group = empty_group();
    for (size_t level = 0; level < TOTALS_LEVELS; level++) {
        if (totals->groups[level].rows == 0)
            continue;
        merge(&group, &totals->groups[level]);
        struct match match = match_row(totals, &group, values, &text);
        if (is_totals(match, &text, group.rows, row->ends_block || totals->any)) {
            close_groups(totals, level);
            return ROW_TOTALS;
        }
        if ((row->ends_block || below_totals) && is_means(match, &text, below_totals))
            return ROW_TOTALS;
    }
    return row->ends_block && text.named_total ? ROW_ONLY_CALLED_TOTAL : ROW_PLAIN;
}

enum row_verdict farout_totals_take(struct totals *totals, struct totals_row row)
{
    if (!totals->has_first) {
        totals->has_first = true;
        gather_summed(totals, row.numbers, totals->first);
        totals->first_text = read_row_text(totals, &row);
        if (totals->skips_first)
            return ROW_TOTALS;
    }
    /* In a double-spaced file, the end of a block is no evidence. */
    totals->single_row_blocks = row.ends_block ? totals->single_row_blocks + 1 : 0;
    row.ends_block &= totals->single_row_blocks <= MOST_SINGLE_ROW_BLOCKS;
    bool may_be_totals = row.ends_block || (totals->any && totals->groups[0].rows == 0) ||
                         is_near_sums(totals, row.numbers);
    enum row_verdict verdict = may_be_totals ? judge(totals, &row) : ROW_PLAIN;
    if (verdict != ROW_TOTALS)
        add_row(totals, row.numbers);
    return verdict;
}

/* ---- Totals above their rows ---- */

static struct group rows_after_first(const struct totals *totals)
{
    struct group group = empty_group();
    for (size_t level = 0; level < TOTALS_LEVELS; level++)
        merge(&group, &totals->groups[level]);
    if (totals->skips_first)
        return group;
    group.rows--;
    for (size_t j = 0; j < totals->count; j++) {
        group.gaps[j] -= isnan(totals->first[j]) != 0;
        group.sums[j] -= isnan(totals->first[j]) ? 0 : totals->first[j];
    }
    return group;
}

bool farout_totals_first_is_sum(const struct totals *totals)
{
    struct group rest = rows_after_first(totals);
    if (rest.rows < 2)
        return false;
    struct match match = match_row(totals, &rest, totals->first, &totals->first_text);
    return is_totals(match, &totals->first_text, rest.rows, true);
}

bool farout_totals_first_may_be_sum(const struct totals *totals)
{
    struct group rest = rows_after_first(totals);
    size_t numbers = 0, larger = 0;
    for (size_t j = 0; j < totals->count; j++) {
        numbers += !isnan(totals->first[j]);
        larger +=
            fabs(totals->first[j]) > fmax(fabs(rest.sums[j]), fmax(-rest.lows[j], rest.highs[j]));
    }
    return totals->first_text.named_total && larger > 0 && 2 * larger >= numbers;
}
