/* Finds the outliers of an array in memory: a 10 by 10 grid of points, two of them moved away. */
#include <farout.h>

#include <inttypes.h>

enum { SIDE = 10, ROWS = SIDE * SIDE, COLUMNS = 2, WANTED = 2 };

int main(void)
{
    double points[ROWS][COLUMNS];
    for (int x = 0; x < SIDE; x++) {
        for (int y = 0; y < SIDE; y++) {
            points[x * SIDE + y][0] = x;
            points[x * SIDE + y][1] = y;
        }
    }
    points[42][0] = 30;
    points[77][1] = -5;

    farout_error error;
    farout_options *options = NULL;
    farout_input *input = NULL;
    farout_result *result = NULL;
    int64_t rows[WANTED];
    double scores[WANTED];
    int failed = farout_options_new(&options, &error) ||
                 farout_options_set(options, "k", "1", &error) ||
                 farout_options_set(options, "n", "2", &error) ||
                 farout_input_array(points, FAROUT_FLOAT64, ROWS, COLUMNS, &input, &error) ||
                 farout_detect(input, options, &result, &error) ||
                 farout_result_read(result, 0, WANTED, rows, scores, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    for (int i = 0; !failed && i < WANTED; i++)
        printf("row %" PRId64 " is %g from its nearest neighbour\n", rows[i], scores[i]);
    farout_result_free(result);
    farout_input_free(input);
    farout_options_free(options);
    return failed;
}
