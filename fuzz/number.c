/* Fuzzes the number parser, which must agree with strtod on whatever it accepts. */
#include "base/text/number.h"

#include <math.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    double value;
    const char *end = farout_number_scan(data, data + size, &value);
    if (end) {
        char *text = strndup(data, (size_t)(end - data)), *stop;
        if (double_bits(strtod(text, &stop)) != double_bits(value) || *stop)
            abort();
        free(text);
    }
    for (enum notation notation = NOTATION_PLAIN; notation <= NOTATION_COMMA; notation++) {
        enum cell_kind kind = farout_cell_parse((struct text){data, size}, notation, &value);
        if (kind == CELL_NUMBER ? !isfinite(value) : !isnan(value))
            abort();
    }
    return 0;
}
