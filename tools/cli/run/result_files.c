#include "result_files.h"

#include "allocate.h"
#include "complain.h"
#include "emit.h"
#include "npy.h"
#include "shape.h"
#include "system.h"
#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_STEM_BYTES = 240 /* with a number and ".npy", it is within the usual 255 */
};

/* A file's name without its extension. */
typedef struct {
    char text[256];
    bool is_settled;
} Stem;

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static Stem safe_stem(const char *name)
{
    size_t length = strlen(name);
    if (length > MAX_STEM_BYTES)
        for (length = MAX_STEM_BYTES; length > 0 && continues_character(name[length]);)
            length--;
    Stem stem = {0};
    snprintf(stem.text, sizeof stem.text, "%s%.*s",
             length == 0 || system_reserves_name(name) ? "_" : "", (int)length, name);
    for (char *byte = stem.text; *byte; byte++) {
        bool would_hide = byte == stem.text && *byte == '.';
        if (would_hide || iscntrl((unsigned char)*byte) || !system_allows_in_name(*byte))
            *byte = '_';
    }
    return stem;
}

static bool is_taken(const Stem *stems, int count, const Stem *stem)
{
    for (int i = 0; i < count; i++)
        if (stems[i].is_settled && system_same_name(stems[i].text, stem->text))
            return true;
    return false;
}

/* Names that need no change are served first. The rest, if they must, add their output's index. */
static Stem *choose_stems(const Results *results)
{
    int count = results->count;
    Stem *stems = must_allocate(count, sizeof *stems);
    for (int i = 0; i < count; i++) {
        stems[i] = safe_stem(results->items[i].name);
        stems[i].is_settled =
            strcmp(stems[i].text, results->items[i].name) == 0 && !is_taken(stems, i, &stems[i]);
    }
    for (int i = 0; i < count; i++) {
        Stem *stem = &stems[i];
        size_t length = strlen(stem->text);
        for (int number = i; !stem->is_settled && is_taken(stems, count, stem); number++)
            snprintf(stem->text + length, sizeof stem->text - length, "-%d", number);
        stem->is_settled = true;
    }
    return stems;
}

static bool cannot_write(const char *path)
{
    return COMPLAIN("cannot write '%s': %s", path, strerror(errno));
}

static bool write_result(const Result *result, const char *path)
{
    FILE *file = system_create_file(path);
    if (!file)
        return cannot_write(path);
    npy_write(file, &result->tensor);
    bool written = (fflush(file) == 0 && !ferror(file)) || cannot_write(path);
    if (fclose(file) != 0 && written)
        written = cannot_write(path);
    if (written)
        emit(stdout, AS_TERMINAL, "%s: %s %s -> %s\n", result->name,
             polyop_dtype_name(result->tensor.dtype), shape_text(result->tensor.shape).text, path);
    else
        system_remove_file(path);
    return written;
}

bool result_files_write(const Results *results, const char *folder)
{
    Stem *stems = choose_stems(results);
    char **paths = must_allocate(results->count, sizeof *paths);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    /* All the old files go first. Then, if a file system takes two of the names for one, that is an
     * error, and not a lost output. */
    for (int i = 0; i < results->count; i++) {
        paths[i] = text_format("%s%s%s.npy", folder, slash, stems[i].text);
        system_remove_file(paths[i]);
    }
    bool all_written = true;
    for (int i = 0; i < results->count; i++) {
        all_written = write_result(&results->items[i], paths[i]) && all_written;
        free(paths[i]);
    }
    free(paths);
    free(stems);
    return all_written;
}
