/* A self-contained HTML page: the shared frame, styles and scripts, around those of one kind of
 * result. */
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
