/* Gathers the findings of a table's text files, and reports the skipped lines in one notice. */
#include "source/survey.h"

#include <inttypes.h>

static void add_findings(struct text_findings *findings, const struct text_findings *more)
{
    findings->circumstances |= more->circumstances;
    for (size_t kind = 0; kind < EXAMPLE_KINDS; kind++)
        farout_example_keep(&findings->examples[kind], more->examples[kind]);
    for (size_t kind = 0; kind < SKIP_KINDS; kind++)
        tally_add(&findings->skipped[kind], more->skipped[kind]);
    tally_add(&findings->called_total, more->called_total);
}

static farout_status allocate_marks(struct text_survey *survey, const struct source *source,
                                    farout_error *error)
{
    return survey->marks
               ? FAROUT_OK
               : FAROUT_ALLOCATE(source->job->budget, survey->marks, source->file_columns, error);
}

farout_status farout_survey_add(struct text_survey *survey, const struct source *source,
                                const struct reader *reader, size_t file, const size_t *places,
                                farout_error *error)
{
    FAROUT_TRY(allocate_marks(survey, source, error));
    for (size_t c = 0; c < source->file_columns; c++)
        if (places[c] < reader->column_count) /* and not the name of a folder */
            survey->marks[c] |= farout_delimited_marks(reader, places[c]);
    struct text_findings found = farout_delimited_findings(reader);
    for (size_t kind = 0; kind < EXAMPLE_KINDS; kind++)
        found.examples[kind].place.file = file;
    for (size_t kind = 0; kind < SKIP_KINDS; kind++)
        found.skipped[kind].file = file;
    found.called_total.file = file;
    add_findings(&survey->findings, &found);
    return FAROUT_OK;
}

/* ---- Ranks ---- */

/* The findings of all the ranks, as they are gathered. */
struct joining {
    struct text_survey all;
    size_t columns, seen;
};

static farout_status see_findings(void *context, const void *items, size_t count,
                                  farout_error *error)
{
    (void)error;
    struct joining *joining = context;
    for (size_t i = 0; i < count; i++)
        add_findings(&joining->all.findings, (const struct text_findings *)items + i);
    return FAROUT_OK;
}

static farout_status see_marks(void *context, const void *items, size_t count, farout_error *error)
{
    (void)error;
    struct joining *joining = context;
    for (size_t i = 0; i < count; i++)
        joining->all.marks[joining->seen++ % joining->columns] |= ((const uint8_t *)items)[i];
    return FAROUT_OK;
}

farout_status farout_survey_join(struct text_survey *survey, const struct source *source,
                                 farout_error *error)
{
    struct comm *comm = source->comm;
    if (!comm)
        return FAROUT_OK;
    struct joining joining = {.columns = source->file_columns};
    FAROUT_TRY(allocate_marks(survey, source, error));
    FAROUT_TRY(allocate_marks(&joining.all, source, error));
    farout_status status = farout_comm_gather(comm, &survey->findings, 1, sizeof survey->findings,
                                              see_findings, &joining, error);
    if (status == FAROUT_OK)
        status =
            farout_comm_gather(comm, survey->marks, joining.columns, 1, see_marks, &joining, error);
    farout_release(survey->marks);
    *survey = joining.all;
    return status;
}

/* ---- Notices ---- */

void farout_survey_notice_skipped(const struct text_survey *survey, const struct source *source)
{
    static const char *const names[SKIP_KINDS][2] = {{"title line", "title lines"},
                                                     {"line of units", "lines of units"},
                                                     {"comment", "comments"},
                                                     {"blank line", "blank lines"},
                                                     {"line of totals", "lines of totals"}};
    bool several = source->files.count > 1;
    char list[1024] = "";
    for (size_t kind = 0; kind < SKIP_KINDS; kind++) {
        struct line_tally lines = survey->findings.skipped[kind];
        size_t used = strlen(list);
        if (lines.count > 0)
            snprintf(list + used, sizeof list - used, "%s%" PRId64 " %s (%sline %" PRId64 "%s%s)",
                     used ? ", " : "", lines.count, names[kind][lines.count > 1],
                     lines.count > 1 ? "from " : "", lines.line, several ? " of " : "",
                     several ? file_name_of(source, lines) : "");
    }
    if (*list)
        farout_monitor_notice(source->job->monitor, "%s%sskipped %s",
                              several ? "" : source->parts[0].name, several ? "" : ": ", list);
    struct line_tally kept = survey->findings.called_total;
    if (kept.count > 0)
        farout_monitor_notice(source->job->monitor,
                              "%s, line %" PRId64 " is labelled like totals, but is not the sum "
                              "of the rows above it, so it is read as a row",
                              file_name_of(source, kept), kept.line);
}
