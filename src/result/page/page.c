/* Fills the marks in frame.html. The user's text enters a page only as JSON, and the scripts only
 * ever show it as text. */
#include "result/page/page.h"

#include "base/text/escape.h"

extern const char farout_frame_html[], farout_frame_css[], farout_frame_js[];

/* Copies the frame up to the next `mark`, and moves past that. */
static void copy_until(struct sink *sink, const char **frame, const char *mark)
{
    const char *found = strstr(*frame, mark);
    farout_sink_bytes(sink, *frame, (size_t)(found - *frame));
    *frame = found + strlen(mark);
}

/* Only a < can end a script element, or start a comment in one. JSON has it only within strings,
 * where an escape means the same. */
static ssize_t write_escaped(void *sink, const char *bytes, size_t count)
{
    const char *end = bytes + count;
    for (const char *angle; (angle = memchr(bytes, '<', (size_t)(end - bytes)));
         bytes = angle + 1) {
        farout_sink_bytes(sink, bytes, (size_t)(angle - bytes));
        sink_text(sink, "\\u003c");
    }
    farout_sink_bytes(sink, bytes, (size_t)(end - bytes));
    return (ssize_t)count;
}

static farout_status put_data(const struct page *page, const farout_result *result,
                              struct sink *sink, struct monitor *monitor, farout_error *error)
{
    struct sink json = {
        .stream = fopencookie(sink, "w", (cookie_io_functions_t){.write = write_escaped})};
    if (!json.stream)
        return FAROUT_FAIL_MEMORY(error);
    const char *command = result->command_line ? result->command_line : "";
    sink_text(&json, "{\"version\":\"" FAROUT_VERSION "\",\n\"command\":");
    farout_put_json_text(&json, command, strlen(command));
    sink_text(&json, ",\n\"tables\":");
    sink_text(&json, result->cleaning);
    sink_text(&json, ",\n\"content\":");
    farout_status status = page->put_content(result, &json, monitor, error);
    sink_char(&json, '}');
    farout_sink_drain(&json);
    fclose(json.stream);
    return status;
}

farout_status farout_page_write(const struct page *page, const farout_result *result,
                                struct sink *sink, struct monitor *monitor, farout_error *error)
{
    const char *frame = farout_frame_html;
    copy_until(sink, &frame, "TITLE");
    sink_text(sink, page->title);
    copy_until(sink, &frame, "/* STYLE */");
    sink_text(sink, farout_frame_css);
    sink_text(sink, page->style);
    copy_until(sink, &frame, "TITLE");
    sink_text(sink, page->title);
    copy_until(sink, &frame, "<!-- BODY -->");
    sink_text(sink, page->body);
    copy_until(sink, &frame, "DATA");
    FAROUT_TRY(put_data(page, result, sink, monitor, error));
    copy_until(sink, &frame, "/* SCRIPT */");
    sink_text(sink, farout_frame_js);
    sink_text(sink, page->script);
    sink_text(sink, frame);
    return FAROUT_OK;
}

void farout_put_rounded(struct sink *sink, double value, int digits)
{
    farout_put_json_real(sink, farout_rounded(value, digits));
}
