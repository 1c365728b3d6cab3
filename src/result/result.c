/* A result's size and statistics, and the freeing of it. */
#include "result/result.h"

#include <stdlib.h>

int64_t farout_result_count(const farout_result *result)
{
    return result->count;
}

const char *farout_result_stats(const farout_result *result)
{
    return result->stats;
}

void farout_result_drop_content(farout_result *result)
{
    if (result->content)
        result->kind.clear(result->content);
    free(result->content);
    result->content = NULL;
    result->extra = NULL;
}

void farout_result_free(farout_result *result)
{
    if (!result || result->streams-- > 0)
        return;
    for (size_t i = result->kind.width; i < result->width; i++)
        free((char *)result->fields[i].name);
    free(result->fields);
    free(result->stats);
    free(result->cleaning);
    free(result->command_line);
    free(result->id_types);
    for (size_t i = 0; i < ID_SOURCES; i++)
        farout_ids_free(result->ids[i]);
    farout_result_drop_content(result);
    farout_input_free(result->reference);
    farout_input_free(result->input);
    farout_job_end(&result->job);
    free(result->temp_dir);
    free(result);
}
