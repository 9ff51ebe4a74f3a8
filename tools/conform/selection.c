#include "selection.h"

#include "allocate.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const cut_names[] = {[CUT_FULL] = "full",
                                        [CUT_PAIRED] = "paired",
                                        [CUT_THIN] = "thin",
                                        [CUT_SINGLE] = "single",
                                        [CUT_NARROW] = "narrow"};

/* The standard's table 140. */
static const char *const minimal_set[] = {"sigmoid",
                                          "hard_sigmoid",
                                          "softmax",
                                          "log_softmax",
                                          "relu",
                                          "thresholded_relu",
                                          "elu",
                                          "leaky_relu",
                                          "prelu",
                                          "selu",
                                          "softplus",
                                          "softsign",
                                          "hard_swish",
                                          "erf",
                                          "dropout",
                                          "batch_norm",
                                          "group_norm",
                                          "layer_norm",
                                          "instance_norm",
                                          "lp_norm",
                                          "pool1d",
                                          "pool2d",
                                          "pool3d",
                                          "conv2d",
                                          "conv3d",
                                          "conv2d_transpose",
                                          "conv3d_transpose",
                                          "one_hot",
                                          "grid_sample"};

/* How an operator pattern is read: in the first of these ways that matches anything. So "softmax"
 * is that operator alone, though a family has the name too. */
typedef enum {
    BY_NAME,   /* "relu_forward", or "relu" for all its passes */
    BY_FAMILY, /* "activation" */
    BY_PART,   /* "auc" for auc_roc and auc_pr, "exp" for unary_exp */
    READING_COUNT
} Reading;

typedef struct {
    char text[PATTERN_BYTES + 8];
} Name;

bool patterns_add(Patterns *patterns, const char *text)
{
    for (;; text++) {
        size_t length = strcspn(text, ",");
        if (length == 0 || length >= PATTERN_BYTES || patterns->count == MAX_PATTERNS)
            return false;
        snprintf(patterns->items[patterns->count++], PATTERN_BYTES, "%.*s", (int)length, text);
        text += length;
        if (!*text)
            return true;
    }
}

const char *cut_name(Cut cut)
{
    return cut_names[cut];
}

bool cut_parse(const char *name, Cut *cut)
{
    for (int i = 0; i < LENGTH(cut_names); i++) {
        if (strcmp(name, cut_names[i]) == 0) {
            *cut = (Cut)i;
            return true;
        }
    }
    return false;
}

/* Windows has no fnmatch. Names are in lower case; patterns need not be. */
static bool matches(const char *pattern, const char *name)
{
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == '?' || tolower((unsigned char)*pattern) == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static const char *without_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* "conv2d" for conv2d_backward_data. */
static Name base_name(const char *name)
{
    const char *pass = strstr(name, "_forward");
    if (!pass)
        pass = strstr(name, "_backward");
    Name base;
    snprintf(base.text, sizeof base.text, "%.*s",
             (int)(pass ? (size_t)(pass - name) : strlen(name)), name);
    return base;
}

bool operator_is_minimal(const char *name)
{
    Name base = base_name(name);
    for (int i = 0; i < LENGTH(minimal_set); i++)
        if (strcmp(base.text, minimal_set[i]) == 0)
            return true;
    return false;
}

static bool names_operator(const char *pattern, Reading reading, const Family *family,
                           const Operator *op)
{
    pattern = without_prefix(without_prefix(pattern, "polyop_"), "op_");
    Name base = base_name(op->name), start;
    if (reading == BY_NAME)
        return matches(pattern, op->name) || matches(pattern, base.text);
    if (reading == BY_FAMILY)
        return matches(pattern, family->name);
    snprintf(start.text, sizeof start.text, "%s_*", pattern);
    return matches(start.text, op->name) || matches(pattern, without_prefix(base.text, "unary_"));
}

static Reading reading_of(const char *pattern)
{
    for (int reading = 0; reading < READING_COUNT; reading++)
        for (const Family *const *family = catalog_families; *family; family++)
            for (int i = 0; i < (*family)->operator_count; i++)
                if (names_operator(pattern, (Reading)reading, *family, &(*family)->operators[i]))
                    return (Reading)reading;
    return READING_COUNT;
}

typedef struct {
    const Selection *selection;
    Reading readings[MAX_PATTERNS];
    bool family_used[MAX_PATTERNS], dtype_used[MAX_PATTERNS], id_used[MAX_PATTERNS];
    CaseList list;
    int capacity;
} Search;

/* Marks each pattern that matches. */
static bool any_matches(const Patterns *patterns, const char *name, bool *used)
{
    bool any = patterns->count == 0;
    for (int i = 0; i < patterns->count; i++)
        if (matches(patterns->items[i], name))
            any = used[i] = true;
    return any;
}

static bool operator_is_selected(Search *search, const Family *family, const Operator *op)
{
    const Selection *selection = search->selection;
    bool named = selection->operators.count == 0;
    for (int i = 0; i < selection->operators.count && !named; i++)
        named = names_operator(selection->operators.items[i], search->readings[i], family, op);
    return any_matches(&selection->families, family->name, search->family_used) && named &&
           (!selection->minimal || operator_is_minimal(op->name));
}

static void add_cases(Search *search, const Family *family, const Operator *op)
{
    const Selection *selection = search->selection;
    CaseList *list = &search->list;
    bool selected = operator_is_selected(search, family, op);
    CaseKey key;
    for (int position = 0; catalog_next(op, selection->cut, &position, &key);) {
        bool typed = any_matches(&selection->dtypes, dtype_tag(key.dtype), search->dtype_used);
        if (!any_matches(&selection->ids, key.id, search->id_used) || !typed || !selected ||
            (selection->first && key.index >= selection->first))
            continue;
        if (list->count == search->capacity) {
            search->capacity = 2 * search->capacity + 64;
            list->keys = must_resize(list->keys, search->capacity, sizeof *list->keys);
        }
        key.family = family;
        list->keys[list->count++] = key;
    }
}

static const char *first_unused(const Patterns *patterns, const bool *used)
{
    for (int i = 0; i < patterns->count; i++)
        if (!used[i])
            return patterns->items[i];
    return NULL;
}

static bool explain_failure(const Search *search, char error[SELECTION_ERROR_BYTES])
{
    const Selection *selection = search->selection;
    const char *family = first_unused(&selection->families, search->family_used);
    const char *dtype = first_unused(&selection->dtypes, search->dtype_used);
    const char *id = first_unused(&selection->ids, search->id_used);
    const char *cut = cut_name(selection->cut);
    if (family)
        snprintf(error, SELECTION_ERROR_BYTES, "no family matches '%s'", family);
    else if (dtype)
        snprintf(error, SELECTION_ERROR_BYTES,
                 "no case of the %s cut has the type '%s'; types are written f32, f16, bf16, f64, "
                 "i8 ... u64",
                 cut, dtype);
    else if (id)
        snprintf(error, SELECTION_ERROR_BYTES,
                 "no case of the %s cut matches '%s'; an id is written relu_forward/f32/first/0",
                 cut, id);
    else if (search->list.count == 0)
        snprintf(error, SELECTION_ERROR_BYTES, "no case meets all the conditions at once");
    return family || dtype || id || search->list.count == 0;
}

bool selection_list(const Selection *selection, CaseList *list, char error[SELECTION_ERROR_BYTES])
{
    Search search = {.selection = selection};
    *list = search.list;
    for (int i = 0; i < selection->operators.count; i++) {
        search.readings[i] = reading_of(selection->operators.items[i]);
        if (search.readings[i] == READING_COUNT) {
            snprintf(error, SELECTION_ERROR_BYTES, "no operator or family matches '%s'",
                     selection->operators.items[i]);
            return false;
        }
    }
    for (const Family *const *family = catalog_families; *family; family++)
        for (int i = 0; i < (*family)->operator_count; i++)
            add_cases(&search, *family, &(*family)->operators[i]);
    if (explain_failure(&search, error)) {
        free(search.list.keys);
        return false;
    }
    *list = search.list;
    return true;
}
