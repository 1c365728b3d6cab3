/* Decides from the marks of all of a table's cells whether its decimal mark is a point or a
 * comma. */
#include "base/text/utf8.h"
#include "source/survey.h"

#include <inttypes.h>

/* The marks of the columns, by how far they can be trusted. */
struct evidence {
    unsigned used;   /* of the columns in use that hold only numbers */
    unsigned wordy;  /* of those in use that also hold words */
    unsigned unused; /* of the others that hold only numbers */

    /* Of the columns whose values matter, and which do not show the notation themselves */
    unsigned open;
    bool points_among_wholes;
};

static struct evidence gather_evidence(const struct text_survey *survey,
                                       const struct source *source)
{
    struct evidence evidence = {0};
    for (size_t c = 0; c < source->file_columns; c++) {
        unsigned marks = survey->marks[c];
        if (uses_numbers(&source->columns[c]))
            *(marks & MARK_WORD ? &evidence.wordy : &evidence.used) |= marks & MARKS_DECISIVE;
        else if (!(marks & MARK_WORD))
            evidence.unused |= marks & MARKS_DECISIVE;
    }
    /* The readers stop looking at the unused columns once another has shown a notation. */
    bool complete = !evidence.used && !evidence.wordy;
    bool emitted = complete && source->job->emitting;
    evidence.unused = complete ? evidence.unused : 0;
    for (size_t c = 0; c < source->file_columns; c++) {
        unsigned marks = survey->marks[c];
        if (marks & (MARKS_DECISIVE | MARK_WORD) || !(emitted || uses_numbers(&source->columns[c])))
            continue;
        evidence.open |= marks & MARKS_AMBIGUOUS;
        evidence.points_among_wholes |= (marks & MARK_AMBIGUOUS_POINT) && (marks & MARK_WHOLE);
    }
    return evidence;
}

/* Such as: a.csv, line 7: '1,5' */
static farout_error cite(const struct text_survey *survey, const struct source *source,
                         unsigned mark)
{
    const struct mark_example *example = &survey->findings.examples[example_index(mark)];
    farout_error citation;
    farout_describe(&citation, 0, "%s, line %" PRId64 ": '%s'",
                    file_name_of(source, example->place), example->place.line,
                    farout_excerpt(text_of(example->text)).text);
    return citation;
}

/* The kind of cell that could be read two ways, or 0. `shown` is a notation's mark, or 0. */
static unsigned find_doubt(struct evidence evidence, unsigned shown, unsigned circumstances)
{
    bool trusted = shown && !(evidence.wordy && !evidence.used);
    /* In a single column, a comma may as well be the delimiter of a ragged table. */
    if (shown == MARK_COMMA && circumstances & READ_SINGLE_COLUMN)
        return MARK_COMMA;
    /* Between commas, "1,2" may be a list, and is too weak a reason to read 1.234 as 1234. */
    if (shown == MARK_COMMA)
        return !trusted || circumstances & READ_COMMA_DELIMITED
                   ? evidence.open & MARK_AMBIGUOUS_POINT
                   : 0;
    if (trusted)
        return 0;
    if (evidence.open & MARK_AMBIGUOUS_COMMA && circumstances & READ_NOT_COMMA_DELIMITED)
        return MARK_AMBIGUOUS_COMMA;
    bool may_group = circumstances & READ_SEMICOLON_DELIMITED ||
                     (evidence.points_among_wholes &&
                      circumstances & (READ_SINGLE_COLUMN | READ_OTHERWISE_DELIMITED));
    return may_group ? evidence.open & MARK_AMBIGUOUS_POINT : 0;
}

farout_status farout_survey_notation(const struct text_survey *survey, const struct source *source,
                                     bool *decimal_comma, farout_error *error)
{
    struct evidence evidence = gather_evidence(survey, source);
    if (evidence.used == MARKS_DECISIVE)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s has a decimal point, but %s has a decimal comma; write them alike, "
                           "--exclude a column that is not a measurement, or give --decimal",
                           cite(survey, source, MARK_POINT).message,
                           cite(survey, source, MARK_COMMA).message);
    unsigned shown = evidence.used ? evidence.used : evidence.wordy | evidence.unused;
    shown = shown == MARKS_DECISIVE ? 0 : shown;
    unsigned doubt = find_doubt(evidence, shown, survey->findings.circumstances);
    if (doubt)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "%s can be read in more than one way; give --decimal comma or --decimal "
                           "point%s",
                           cite(survey, source, doubt).message,
                           doubt == MARK_COMMA ? ", or --delimiter" : "");
    if (!shown && evidence.open == MARK_AMBIGUOUS_COMMA)
        farout_monitor_notice(source->job->monitor,
                              "%s is read with a thousands mark; if that is wrong, give --decimal "
                              "comma",
                              cite(survey, source, MARK_AMBIGUOUS_COMMA).message);
    *decimal_comma = shown == MARK_COMMA;
    return FAROUT_OK;
}
