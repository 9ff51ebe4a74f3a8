/* Labels as lines of text: a table with a heading, numbered lines, or else a name on each. */
#include "labels.h"

#include "allocate.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

/* The best for showing come first. */
static const char name_headings[] =
    "display_name, displayname, class_name, classname, class name, label_name, labelname, name, "
    "names, "
    "signname, label, labels, class, classes, category, species, description, text";
static const char index_headings[] = "index, idx, id, class_id, classid, class id, class_index, "
                                     "label_id, labelid, target, number, no, #";

typedef struct {
    const char *at;
    size_t length;
} Field;

typedef struct {
    char **at;
    int count;
} Lines;

bool is_label_heading(const char *text)
{
    return words_find(name_headings, text, strlen(text)) >= 0;
}

/* Without the empty ones at the end. */
static Lines split_lines(char *text)
{
    Lines lines = {0};
    for (int seen = 0; *text; seen++) {
        if ((seen & (seen - 1)) == 0)
            lines.at = must_resize(lines.at, 2 * (int64_t)seen + 1, sizeof *lines.at);
        char *end = text + strcspn(text, "\r\n");
        lines.at[seen] = text;
        lines.count = end > text ? seen + 1 : lines.count;
        text = end + (*end == '\r');
        text += *text == '\n';
        *end = '\0';
    }
    return lines;
}

static Field trimmed(Field field, const char *also_at_end)
{
    for (; field.length > 0 && strchr(BLANKS, *field.at); field.length--)
        field.at++;
    while (field.length > 0 && (strchr(BLANKS, field.at[field.length - 1]) ||
                                strchr(also_at_end, field.at[field.length - 1])))
        field.length--;
    bool is_quoted =
        field.length >= 2 && strchr("\"'", *field.at) && field.at[field.length - 1] == *field.at;
    return is_quoted ? (Field){field.at + 1, field.length - 2} : field;
}

/* `at` is NULL past the last. A separator between double quotes is text. */
static Field field_of(const char *line, char separator, int column)
{
    bool is_quoted = false;
    for (const char *end = line;; end++) {
        is_quoted ^= *end == '"';
        if (*end && (is_quoted || *end != separator))
            continue;
        if (column-- == 0)
            return trimmed((Field){line, (size_t)(end - line)}, "");
        if (!*end)
            return (Field){0};
        line = end + 1;
    }
}

/* The column under the earliest of these headings, or -1. */
static int find_column(const char *heading, char separator, const char *words, int other_than)
{
    enum {
        MAX_COLUMNS = 64
    };
    int best = -1, best_rank = 0;
    Field field;
    for (int column = 0; column < MAX_COLUMNS && (field = field_of(heading, separator, column)).at;
         column++) {
        int rank = words_find(words, field.at, field.length);
        if (rank >= 0 && column != other_than && (best < 0 || rank < best_rank))
            best = column, best_rank = rank;
    }
    return best;
}

static bool is_column_of_indices(Lines lines, char separator, int column)
{
    bool all_are = column >= 0;
    for (int i = 1; all_are && i < lines.count; i++) {
        Field field = field_of(lines.at[i], separator, column);
        all_are = !*lines.at[i] || index_in(field.at, field.length) >= 0;
    }
    return all_are;
}

static bool read_table(Lines lines, Labels *labels)
{
    for (; lines.count > 1 && (!**lines.at || !strncmp(*lines.at, "# ", 2)); lines.count--)
        lines.at++;
    const char *heading = lines.at[0];
    char separator = heading[strcspn(heading, ",;\t")];
    int names = separator ? find_column(heading, separator, name_headings, -1) : -1;
    if (names < 0)
        return false;
    int indices = find_column(heading, separator, index_headings, -1);
    /* "label" and "class" head numbers as often as names, and pandas leaves its index unnamed. */
    int other = find_column(heading, separator, name_headings, names);
    if (other >= 0 && is_column_of_indices(lines, separator, names))
        indices = names, names = other;
    else if (indices < 0)
        indices = other >= 0 ? other : *heading == separator ? 0 : -1;
    labels->is_numbered = is_column_of_indices(lines, separator, indices);
    indices = labels->is_numbered ? indices : names;
    /* Otherwise it may be a first class such as "label, tag". */
    if (!labels->is_numbered && other < 0 &&
        find_column(heading, separator, index_headings, -1) < 0)
        return false;
    for (int i = 1; i < lines.count; i++) {
        Field name = field_of(lines.at[i], separator, names),
              index = field_of(lines.at[i], separator, indices);
        if (*lines.at[i])
            labels_add(labels,
                       labels->is_numbered ? index_in(index.at, index.length) : labels->count,
                       name.at ? name.at : "", name.length);
    }
    return true;
}

/* "3: name", "3 name", "3,name", "3. name", or a line of a Python dict; otherwise -1. */
static int64_t read_numbered(const char *line, Field *name, bool *has_mark)
{
    line += strspn(line, BLANKS "{");
    size_t digits = strspn(line, DIGITS);
    const char *mark = line + digits + strspn(line + digits, BLANKS);
    *has_mark = *mark && (strchr(":,;=", *mark) || (strchr(".)", *mark) && mark[1] == ' '));
    const char *text = mark + *has_mark + strspn(mark + *has_mark, BLANKS);
    bool is_time_or_range = (*mark == ':' && strspn(mark + 1, DIGITS) > 0) || *mark == '-';
    if (!*mark || (!*has_mark && mark == line + digits) || is_time_or_range)
        return -1;
    *has_mark |= line[digits] == '\t';
    *name = trimmed((Field){text, strlen(text)}, *text == '\'' || *text == '"' ? ",}" : "");
    return index_in(line, digits);
}

/* Without a mark, numbers count only from 0: "1 star" and "30 km/h" are names. What comes before
 * the first, such as a heading or the rest of a YAML file, is passed over. */
static bool read_numbered_lines(Lines lines, Labels *labels)
{
    bool all_have_marks = true, has_zero = false, follows_key = false, has_ended = false;
    int passed_over = 0;
    for (int i = 0; i < lines.count; i++) {
        Field name;
        bool has_mark;
        const char *start = lines.at[i] + strspn(lines.at[i], BLANKS);
        int64_t index = read_numbered(start, &name, &has_mark);
        if (follows_key && !strncmp(start, "- ", 2)) {
            index = labels->count;
            name = trimmed((Field){start + 2, strlen(start + 2)}, "");
        }
        if (index >= 0 && !has_ended) {
            labels_add(labels, index, name.at, name.length);
            all_have_marks &= has_mark;
            has_zero |= index == 0;
        } else if (*start && !strchr("#{}", *start)) {
            follows_key = strchr(start, ':') != NULL; /* of YAML */
            if (labels->count > 0 && !has_ended && !follows_key)
                return false;
            has_ended = labels->count > 0;
            passed_over += !has_ended && !follows_key;
        }
    }
    return labels->is_numbered = (all_have_marks || has_zero) && labels->count > passed_over;
}

void labels_from_lines(char *text, Labels *labels)
{
    Lines lines = split_lines(text);
    if (lines.count > 0 && !read_table(lines, labels) && !read_numbered_lines(lines, labels)) {
        labels_free(labels);
        labels->is_given = true;
        for (int i = 0; i < lines.count; i++)
            labels_add(labels, i, lines.at[i], strlen(lines.at[i]));
    }
    free(lines.at);
}
