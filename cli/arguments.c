/* Parses "--name value", "--name=value", "-k 5" and "-k5", in any order among the inputs. Names
 * cannot be abbreviated, so that a new option never breaks a script. */
#include "arguments.h"

#include "spelling.h"

#include <stdlib.h>
#include <string.h>

/* An option as typed. */
struct word {
    const char *name; /* not terminated */
    size_t length;
    const char *value; /* if it is in the same word */
};

static struct word split_word(const char *text)
{
    if (text[1] != '-')
        return (struct word){text + 1, 1, text[2] ? text + 2 + (text[2] == '=') : NULL};
    size_t length = strcspn(text + 2, "=");
    return (struct word){text + 2, length, text[2 + length] ? text + 3 + length : NULL};
}

/* The command's own option of that name, or else another command's. */
static const struct option_record *find_option(const struct subcommand *command, struct word word)
{
    const struct option_record *found = NULL;
    for (const struct option_record *option = farout_option_table; option->name; option++) {
        bool named = (word.length == 1 && option->letter == *word.name) ||
                     (strlen(option->name) == word.length &&
                      memcmp(option->name, word.name, word.length) == 0);
        if (named && option->help && (!found || (option->commands & command->bit)))
            found = option;
    }
    return found;
}

static farout_status refuse_unknown(const struct subcommand *command, const char *text,
                                    farout_error *error)
{
    struct guess guess = {.word = text + strspn(text, "-")};
    guess.length = strcspn(guess.word, "=");
    for (const struct option_record *option = farout_option_table; option->name; option++)
        if (option->commands & command->bit)
            farout_guess_consider(&guess, option->name);
    if (!guess.nearest)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown option %s", text);
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "unknown option %s; did you mean --%s?", text,
                       guess.nearest);
}

/* A command line that is being parsed. */
struct parser {
    struct arguments *arguments;
    char **next;
    size_t inputs;

    /* The last --against or --train whose table is directly followed by an input. */
    const char *table_option, *table, *after_table;
};

/* Keeps the options that concern the command line, and hands the rest to the library.
 *
 * It also notes an input that directly follows an option's value: a wildcard gives the option its
 * first match, and leaves the others there. A wildcard in an `attached` value does not expand. */
static farout_status apply(struct parser *parser, const char *name, const char *value,
                           bool attached, farout_error *error)
{
    struct request *request = &parser->arguments->request;
    const char *input = *parser->next && **parser->next != '-' ? *parser->next : NULL;
    bool is_table = strcmp(name, "against") == 0 || strcmp(name, "train") == 0;
    if (is_table && input && (!attached || parser->inputs > 0)) {
        parser->table_option = name;
        parser->table = value;
        parser->after_table = input;
    }

    bool dash = strcmp(value, "-") == 0;
    struct named_output file = {dash ? "/dev/stdout" : value, attached ? NULL : input};
    if (strcmp(name, "output") == 0)
        request->output = dash ? (struct named_output){0} : file;
    else if (strcmp(name, "stats") == 0)
        request->stats = file;
    else if (strcmp(name, "report") == 0)
        request->report = file;
    else if (strcmp(name, "output-format") == 0)
        request->output_format = value;
    else if (strcmp(name, "json") == 0)
        request->output_format = name;
    else if (strcmp(name, "overwrite") == 0)
        request->overwrite = true;
    else if (strcmp(name, "quiet") == 0)
        parser->arguments->quiet = true;
    else if (strcmp(name, "help") == 0)
        parser->arguments->help = true;
    else
        return farout_options_set(request->options, name, value, error);
    return FAROUT_OK;
}

/* The only input cannot be meant as a second file of the other table, but one of several can. */
static farout_status check_tables(const struct parser *parser, farout_error *error)
{
    const char *option = parser->table_option, *table = parser->table, *after = parser->after_table;
    if (!option || parser->inputs == 1)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                       "%s could belong to --%s or to the input; for the first write '--%s %s --%s "
                       "%s' or give it their folder, and for the second '%s --%s %s'",
                       after, option, option, table, option, after, after, option, table);
}

/* Parses the next option, and moves past it and its value. */
static farout_status parse_option(struct parser *parser, farout_error *error)
{
    const struct subcommand *command = parser->arguments->command;
    const char *text = *parser->next++;
    struct word word = split_word(text);
    const struct option_record *option = find_option(command, word);
    if (!option)
        return refuse_unknown(command, text, error);
    if (!(option->commands & command->bit))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s does not take %s", command->name, text);
    if (!option->argument) {
        if (word.value)
            return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "--%s takes no value", option->name);
        return apply(parser, option->name, "yes", false, error);
    }
    if (!word.value && !*parser->next)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s needs a value", text);
    const char *value = word.value ? word.value : *parser->next++;
    return apply(parser, option->name, value, word.value, error);
}

/* Gathers the inputs at the start of `words`. */
static farout_status parse_words(struct parser *parser, char **words, farout_error *error)
{
    bool options_ended = false;
    for (parser->next = words; *parser->next && !parser->arguments->help;) {
        const char *word = *parser->next;
        if (options_ended || *word != '-' || strcmp(word, "-") == 0) {
            words[parser->inputs++] = *parser->next++;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            parser->next++;
        } else {
            FAROUT_TRY(parse_option(parser, error));
        }
    }
    return FAROUT_OK;
}

/* Quotes the word so that a shell reads it back as one word, and runs none of it. */
static void put_word(FILE *stream, const char *word)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789-_./,:+@%";
    const char *quote = *word && !word[strspn(word, PLAIN)] ? "" : "'";
    fprintf(stream, " %s", quote);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", stream);
        else
            fputc(*word, stream);
    }
    fputs(quote, stream);
}

static farout_status record_command_line(const struct subcommand *command, char **words,
                                         farout_options *options, farout_error *error)
{
    char *line = NULL;
    size_t length;
    FILE *stream = open_memstream(&line, &length);
    if (!stream)
        return FAROUT_FAIL_MEMORY(error);
    fprintf(stream, "farout %s", command->name);
    for (; *words; words++)
        put_word(stream, *words);
    farout_status status = fclose(stream) == 0 && line
                               ? farout_options_set(options, "command-line", line, error)
                               : FAROUT_FAIL_MEMORY(error);
    free(line);
    return status;
}

farout_status farout_arguments_parse(const struct subcommand *command, char **words,
                                     struct arguments *arguments, farout_error *error)
{
    *arguments = (struct arguments){command, .request.command = command->bit};
    struct request *request = &arguments->request;
    FAROUT_TRY(farout_options_new(&request->options, error));
    FAROUT_TRY(record_command_line(command, words, request->options, error));
    struct parser parser = {.arguments = arguments};
    FAROUT_TRY(parse_words(&parser, words, error));
    size_t inputs = parser.inputs;
    if (arguments->help)
        return FAROUT_OK;
    if (!reads_input(command) && inputs)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s takes no input, but was given '%s'",
                           command->name, words[0]);
    if (!reads_input(command))
        return FAROUT_OK;
    if (!inputs)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "%s needs an input file, or - for standard input", command->name);
    FAROUT_TRY(check_tables(&parser, error));

    return farout_input_files((const char *const *)words, inputs, &request->input, error);
}

void farout_arguments_free(struct arguments *arguments)
{
    farout_input_free(arguments->request.input);
    farout_options_free(arguments->request.options);
}
