/* Splits a name into lower-case words, and looks them up in lists. `customer_id`, `CustomerID` and
 * `Customer Id` are all the words "customer id". */
#include "source/names.h"

#include "base/text/number_scan.h"

enum { LONGEST_NAME = 80, WORDS_SIZE = 2 * LONGEST_NAME + 1 };

/* Each list has a blank before and after every entry. An entry may be several words, joined
 * by _. */
static const char ID_NAMES[] =
    " index idx seq recno rownum rownames row_names row_index row_idx row_num random_index "
    "sample_index level_0 unnamed_0 pid ppid gid tid cid sid eid ";
static const char ID_LAST_WORDS[] =
    " id uid uuid guid oid identifier zip zipcode postcode plz fips ssn sku isbn ean upc imei ";
/* Things that get numbers: any of these followed by one of ID_ENDINGS is an identifier, even as one
 * word. */
static const char NUMBERED[] =
    " account acct application area asset badge batch booking brick card case claim client code "
    "contract cust customer device doc emp employee entry event fiber file host image invoice item "
    "job loan member merchant movie msg node obj object obs order part patient person phone player "
    "policy post postal product record ref row run sample sensor seq serial session site source "
    "station stock store student subject target ticket tile tract trans transaction trip txn user "
    "vendor zip ";
static const char ID_ENDINGS[] = " id no nr number key code ";

static const char TIME_WORDS[] = " timestamp datetime unixtime date mjd jd hjd bjd bkjd btjd utc ";
static const char SHORT_TIME_NAMES[] = " time t ts epoch ";
/* With these words a short name is still a point in time. Others, as in response_time, make a
 * duration. */
static const char TIME_QUALIFIERS[] =
    " unix gps local system server event obs observation sample log record frame start end created "
    "stamp step in s sec secs second seconds ms millis us ns min minutes h hours d days ";

/* Words that may name either a series' times or a duration, and words that may go with them. */
static const char POSSIBLE_TIME_WORDS[] =
    " time elapsed uptime runtime clock timedelta sec secs seconds ms msec millis milliseconds "
    "usec micros microseconds nanos nanoseconds mins minutes hrs hours days zeit uhrzeit "
    "zeitpunkt zeitstempel messzeit laufzeit datum sekunden minuten stunden temps horodatage "
    "secondes tiempo fecha segundos tempo tijd czas aika время Время 时间 時間 時刻 ";
static const char POSSIBLE_TIME_QUALIFIERS[] =
    " t s us µs ns min h d in of day since from start total rel relative abs run test sim "
    "simulation experiment offset local utc ";

static const char *const TIME_PARTS[] = {
    [PART_YEAR] = " year yr jahr ",
    [PART_MONTH] = " month monat ",
    [PART_DAY] = " day days doy day_of_year ",
    [PART_HOUR] = " hour hours hr hh hour_of_day hour_ending stunde heure hora ",
    [PART_MINUTE] = " minute minutes min minuto ",
    [PART_SECOND] = " second seconds sec sekunde "};

static const char LABEL_WORDS[] =
    " label labels class target outlier outliers anomaly anomalous fraud outcome truth ";
static const char LABEL_QUALIFIERS[] = " is true ground gt y flag ";

static bool is_listed(const char *list, struct text words)
{
    for (const char *entry = list + 1; *entry; entry += strcspn(entry, " ") + 1)
        if (strncmp(entry, words.bytes, words.length) == 0 && entry[words.length] == ' ')
            return true;
    return false;
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_in_word(char c)
{
    return is_upper(c) || is_lower(c) || is_digit(c) || c & 0x80;
}

/* Writes the words with _ between them. A capital starts one in sourceId and in SDSSId. A very long
 * name, and an element of a vector, have no words. */
static struct text split(const char *name, char out[WORDS_SIZE])
{
    size_t length = 0;
    if (strlen(name) > LONGEST_NAME || farout_vector_name_length(name) > 0)
        name = "";
    for (const char *c = name; *c; c++) {
        if (!is_in_word(*c))
            continue;
        if (length > 0 &&
            (!is_in_word(c[-1]) || (is_upper(*c) && (!is_upper(c[-1]) || is_lower(c[1])))))
            out[length++] = '_';
        out[length++] = (char)(is_upper(*c) ? *c - 'A' + 'a' : *c);
    }
    out[length] = '\0';
    return (struct text){out, length};
}

static struct text first_word(const char *words)
{
    return (struct text){words, strcspn(words, "_")};
}

static struct text last_word(const char *words)
{
    const char *joint = strrchr(words, '_');
    return first_word(joint ? joint + 1 : words);
}

/* Whether some word is in `wanted`, and all the others are there or in `allowed`. */
static bool consists_of(struct text name, const char *wanted, const char *allowed)
{
    bool found = false;
    for (size_t at = 0; at < name.length; at += first_word(name.bytes + at).length + 1) {
        struct text word = first_word(name.bytes + at);
        if (is_listed(wanted, word))
            found = true;
        else if (!is_listed(allowed, word))
            return false;
    }
    return found;
}

/* True of invoice_no and specobjid, but not of humid. */
static bool ends_in_numbered_thing(struct text name)
{
    for (size_t cut = 1; cut < name.length; cut++) {
        if (!is_listed(ID_ENDINGS, (struct text){name.bytes + cut, name.length - cut}))
            continue;
        size_t end = cut - (name.bytes[cut - 1] == '_');
        for (size_t start = 0; start < end; start++)
            if (is_listed(NUMBERED, (struct text){name.bytes + start, end - start}))
                return true;
    }
    return false;
}

static bool suggests_identifier(struct text name)
{
    return is_listed(ID_NAMES, name) || is_listed(ID_LAST_WORDS, last_word(name.bytes)) ||
           is_listed(" id ", first_word(name.bytes)) || ends_in_numbered_thing(name);
}

static bool suggests_time(struct text name)
{
    return is_listed(TIME_WORDS, last_word(name.bytes)) ||
           is_listed(TIME_WORDS, first_word(name.bytes)) ||
           (is_listed(" at ", last_word(name.bytes)) && name.length > strlen("at")) ||
           consists_of(name, SHORT_TIME_NAMES, TIME_QUALIFIERS);
}

static bool suggests_label(struct text name)
{
    return is_listed(" label ", last_word(name.bytes)) ||
           consists_of(name, LABEL_WORDS, LABEL_QUALIFIERS);
}

enum semantic_type farout_name_suggests(const char *name)
{
    char text[WORDS_SIZE];
    struct text words = split(name, text);
    return suggests_identifier(words) ? SEMANTIC_IDENTIFIER
           : suggests_time(words)     ? SEMANTIC_TIME
           : suggests_label(words)    ? SEMANTIC_LABEL
                                      : SEMANTIC_NONE;
}

bool farout_name_may_be_time(const char *name)
{
    char text[WORDS_SIZE];
    return consists_of(split(name, text), POSSIBLE_TIME_WORDS, POSSIBLE_TIME_QUALIFIERS);
}

enum time_part farout_name_time_part(const char *name)
{
    char text[WORDS_SIZE];
    struct text words = split(name, text);
    for (enum time_part part = PART_YEAR; part <= PART_SECOND; part++)
        if (is_listed(TIME_PARTS[part], words))
            return part;
    return PART_NONE;
}

size_t farout_vector_name_length(const char *name)
{
    const char *bracket = strrchr(name, '[');
    if (!bracket || !is_digit(bracket[1]))
        return 0;
    const char *after = bracket + 1 + strspn(bracket + 1, "0123456789");
    return strcmp(after, "]") == 0 ? (size_t)(bracket - name) : 0;
}
