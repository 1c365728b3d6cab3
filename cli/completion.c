/* Writes the completion script for bash. It needs nothing from the bash-completion package. */
#include "help.h"

#include <string.h>

/* Bash splits --name=value into three words. */
static const char OPENING[] =
    "# Completion for farout, as `farout --bash-completion` writes it.\n"
    "_farout() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words=\n"
    "    if [[ $word == = ]]; then\n"
    "        word=\n"
    "    elif [[ $before == = ]]; then\n"
    "        before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    fi\n"
    "    COMPREPLY=()\n"
    "    case ${COMP_WORDS[1]},$before,$word in\n";

/* With no reply, bash offers files. */
static const char CLOSING[] = "    *) return ;;\n"
                              "    esac\n"
                              "    compopt +o default 2>/dev/null\n"
                              "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                              "}\n"
                              "complete -o default -F _farout farout\n";

static bool takes_path(const struct option_record *option)
{
    return strncmp(option->argument, "FILE", strlen("FILE")) == 0 ||
           strcmp(option->argument, "TABLE") == 0 || strcmp(option->argument, "DIR") == 0;
}

/* A choice such as minkowski:P is a pattern, and no word to offer. */
static void put_choices(FILE *stream, const char *choices)
{
    for (const char *gap = ""; choices && *choices;) {
        int length = (int)strcspn(choices, "|");
        if (!memchr(choices, ':', (size_t)length)) {
            fprintf(stream, "%s%.*s", gap, length, choices);
            gap = " ";
        }
        choices += length + (choices[length] == '|');
    }
}

static void put_value(FILE *stream, const struct option_record *option)
{
    fprintf(stream, "    *,%s%s,*", option_dashes(option), option->name);
    if (option->letter)
        fprintf(stream, " | *,-%c,*", option->letter);
    if (takes_path(option)) {
        fputs(") return ;;\n", stream);
        return;
    }
    fputs(") words='", stream);
    put_choices(stream, option->choices);
    fputs("' ;;\n", stream);
}

static bool is_first_of_its_name(const struct option_record *option)
{
    for (const struct option_record *earlier = farout_option_table; earlier < option; earlier++)
        if (strcmp(earlier->name, option->name) == 0)
            return false;
    return true;
}

static void put_options(FILE *stream, const struct subcommand *command)
{
    fprintf(stream, "    %s,*,-*) words='", command->name);
    for (const struct option_record *option = farout_option_table; option->name; option++)
        if (option->commands & command->bit)
            fprintf(stream, "%s%s ", option_dashes(option), option->name);
    fputs("' ;;\n", stream);
}

void farout_write_completion(FILE *stream)
{
    fputs(OPENING, stream);
    fputs("    \"$word,${COMP_WORDS[0]},$word\" | help,help,*) words='", stream);
    for (const struct subcommand *command = farout_subcommands; command->name; command++)
        fprintf(stream, "%s ", command->name);
    fputs("help --help --version' ;;\n", stream);
    for (const struct option_record *option = farout_option_table; option->name; option++)
        if (option->help && option->argument && is_first_of_its_name(option))
            put_value(stream, option);
    for (const struct subcommand *command = farout_subcommands; command->name; command++)
        put_options(stream, command);
    fputs(CLOSING, stream);
}
