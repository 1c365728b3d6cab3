/* A page that needs no network: the shared frame, look and scripts around a kind's own. */
#ifndef FAROUT_RESULT_PAGE_PAGE_H
#define FAROUT_RESULT_PAGE_PAGE_H

#include "result/result.h"

struct page {
    const char *title;                 /* these four are our own text, never the user's */
    const char *body, *style, *script; /* see report/sources.cmake */
    /* Writes one JSON value, which the script finds as `report.content`. Nothing in it can end the
     * element that holds it, so farout_put_json_text is all the escaping that it needs. */
    farout_status (*put_content)(const farout_result *result, struct sink *sink,
                                 struct monitor *monitor, farout_error *error);
};

/* For the `write` of a kind's "html" format. It adds the command and what cleaning left out. */
farout_status farout_page_write(const struct page *page, const farout_result *result,
                                struct sink *sink, struct monitor *monitor, farout_error *error);

/* A JSON number rounded to `digits` significant digits, for values that are only drawn. */
void farout_put_rounded(struct sink *sink, double value, int digits);

#endif
