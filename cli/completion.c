/* Writes the completion script for bash. It needs nothing from the bash-completion package. */
#include "flags.h"
#include "job/options.h"
#include "manual.h"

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

static const char *dashes(const struct flag *flag)
{
    return flag->name[1] ? "--" : "-";
}

static bool takes_path(const struct flag *flag)
{
    return strncmp(flag->argument, "FILE", strlen("FILE")) == 0 ||
           strcmp(flag->argument, "TABLE") == 0 || strcmp(flag->argument, "DIR") == 0;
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

static void put_value(FILE *stream, const struct flag *flag)
{
    fprintf(stream, "    *,%s%s,*", dashes(flag), flag->name);
    if (flag->letter)
        fprintf(stream, " | *,-%c,*", flag->letter);
    if (takes_path(flag)) {
        fputs(") return ;;\n", stream);
        return;
    }
    fputs(") words='", stream);
    put_choices(stream, farout_options_choices(flag->name));
    fputs("' ;;\n", stream);
}

static bool is_first_of_its_name(size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(farout_flag_at(i, NULL)->name, farout_flag_at(index, NULL)->name) == 0)
            return false;
    return true;
}

static void put_flags(FILE *stream, const struct command *command)
{
    fprintf(stream, "    %s,*,-*) words='", command->name);
    const struct flag *flag;
    for (size_t i = 0; (flag = farout_flag_at(i, NULL)); i++)
        if (flag->group & command->groups)
            fprintf(stream, "%s%s ", dashes(flag), flag->name);
    fputs("' ;;\n", stream);
}

void farout_write_completion(FILE *stream, const struct command *const *commands)
{
    fputs(OPENING, stream);
    fputs("    \"$word,${COMP_WORDS[0]},$word\" | help,help,*) words='", stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "%s ", (*command)->name);
    fputs("help --help --version' ;;\n", stream);
    const struct flag *flag;
    for (size_t i = 0; (flag = farout_flag_at(i, NULL)); i++)
        if (flag->argument && is_first_of_its_name(i))
            put_value(stream, flag);
    for (; *commands; commands++)
        put_flags(stream, *commands);
    fputs(CLOSING, stream);
}
