/* A self-contained HTML page: the shared frame, styles and scripts, around those of one kind of
 * result.
 *
 * A page is NAME.html, NAME.css and NAME.js in this folder, which the build embeds. It is shown
 * within frame.html, and may use the helpers of frame.js, table.js and plot.js. Its data must enter
 * the document only as text nodes. scripts/lint-pages.sh lints the sources, and tests/result/page
 * drives the pages in Chromium. */
#ifndef FAROUT_RESULT_PAGE_PAGE_H
#define FAROUT_RESULT_PAGE_PAGE_H

#include "result/result.h"

struct page {
    /* These four are fixed text, never the user's. embed.cmake defines the last three. */
    const char *title, *body, *style, *script;
    /* Writes one JSON value, which the script finds as `report.content`. The sink escapes whatever
     * could end the element that holds it. */
    result_write_fn *put_content;
};

/* Writes the page, and adds the command and what cleaning left out. */
farout_status farout_page_write(const struct page *page, const farout_result *result,
                                struct sink *sink, struct monitor *monitor, farout_error *error);

#endif
