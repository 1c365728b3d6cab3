/* Fills the placeholders in frame.html. The user's text enters a page only as JSON, and the scripts
 * only ever show it as text. */
#include "result/page/page.h"

extern const char farout_frame_html[], farout_frame_css[], farout_frame_js[];

/* Copies the frame up to the next `placeholder`, and moves past that. */
static void copy_until(struct sink *sink, const char **frame, const char *placeholder)
{
    const char *found = strstr(*frame, placeholder);
    farout_sink_bytes(sink, *frame, (size_t)(found - *frame));
    *frame = found + strlen(placeholder);
}

/* Only a < can end a script element, or start a comment in one. JSON has it only within strings,
 * where an escape means the same. */
static void write_escaped(void *sink, const char *bytes, size_t count)
{
    const char *end = bytes + count;
    for (const char *angle; (angle = memchr(bytes, '<', (size_t)(end - bytes)));
         bytes = angle + 1) {
        farout_sink_bytes(sink, bytes, (size_t)(angle - bytes));
        sink_text(sink, "\\u003c");
    }
    farout_sink_bytes(sink, bytes, (size_t)(end - bytes));
}

static farout_status put_data(const struct page *page, const farout_result *result,
                              struct sink *sink, struct monitor *monitor, farout_error *error)
{
    struct sink escaped = {.write = write_escaped, .context = sink};
    struct json *json = &(struct json){.sink = &escaped};
    farout_json_object(json, NULL);
    farout_json_string(json, "version", FAROUT_VERSION);
    farout_json_newline(json);
    farout_json_string(json, "command", result->command_line ? result->command_line : "");
    farout_json_newline(json);
    farout_json_start_value(json, "tables");
    sink_text(&escaped, result->cleaning);
    farout_json_newline(json);
    farout_json_start_value(json, "content");
    FAROUT_TRY(page->put_content(result, &escaped, monitor, error));
    farout_json_end(json);
    farout_sink_drain(&escaped);
    return FAROUT_OK;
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
