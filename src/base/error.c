/* Formats the message that goes with a status. */
#include "base/error.h"

#include <stdarg.h>
#include <string.h>

void farout_describe(farout_error *error, int number, const char *format, ...)
{
    if (!error)
        return;
    char text[sizeof error->message]; /* an argument may be the previous message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (number) {
        size_t length = strlen(text);
        snprintf(text + length, sizeof text - length, ": %s", strerror(number));
    }
    memcpy(error->message, text, sizeof text);
}
