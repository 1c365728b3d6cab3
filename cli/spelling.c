/* Finds the nearest name by edit distance. */
#include "spelling.h"

#include "commands/commands.h"

enum { LONGEST_NAME = 32, MOST_EDITS = 2 };

/* The fewest letters to add, drop or change to turn the word into `name`. */
static size_t edit_distance(const struct guess *guess, const char *name)
{
    size_t costs[LONGEST_NAME + 1];
    size_t length = min_size(guess->length, LONGEST_NAME);
    for (size_t i = 0; i <= length; i++)
        costs[i] = i;
    for (; *name; name++) {
        size_t diagonal = costs[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t changed = diagonal + (guess->word[i - 1] != *name);
            diagonal = costs[i];
            costs[i] = min_size(changed, min_size(costs[i], costs[i - 1]) + 1);
        }
    }
    return costs[length];
}

void farout_guess_consider(struct guess *guess, const char *name)
{
    size_t edits = edit_distance(guess, name);
    if (guess->nearest ? edits < guess->edits : edits <= min_size(MOST_EDITS, guess->length / 2)) {
        guess->nearest = name;
        guess->edits = edits;
    }
}
