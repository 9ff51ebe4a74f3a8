#include "result_files.h"

#include "allocate.h"
#include "complain.h"
#include "emit.h"
#include "npy.h"
#include "shape.h"
#include "staging.h"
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
static Stem *choose_stems(const PolyopModelPort *outputs, int count)
{
    Stem *stems = must_allocate(count, sizeof *stems);
    for (int i = 0; i < count; i++) {
        stems[i] = safe_stem(outputs[i].name);
        stems[i].is_settled =
            strcmp(stems[i].text, outputs[i].name) == 0 && !is_taken(stems, i, &stems[i]);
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

bool result_files_name(ResultFiles *files, const PolyopModel *model, const char *folder)
{
    int count = polyop_model_output_count(model);
    PolyopModelPort *outputs = must_allocate(count, sizeof *outputs);
    bool described = true;
    for (int i = 0; described && i < count; i++) {
        outputs[i].struct_size = sizeof *outputs;
        described = succeeded(polyop_model_describe_output(model, i, &outputs[i]));
    }
    if (described) {
        Stem *stems = choose_stems(outputs, count);
        const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
        *files = (ResultFiles){must_allocate(count, sizeof *files->paths), count};
        for (int i = 0; i < count; i++)
            files->paths[i] = text_format("%s%s%s.npy", folder, slash, stems[i].text);
        free(stems);
    }
    free(outputs);
    return described;
}

void result_files_free(ResultFiles *files)
{
    for (int i = 0; i < files->count; i++)
        free(files->paths[i]);
    free(files->paths);
}

bool result_files_spare(const ResultFiles *files, const char *source)
{
    for (int i = 0; source && i < files->count; i++)
        if (system_same_file(files->paths[i], source))
            return COMPLAIN(
                "writing '%s' would replace the input '%s'; choose another --output-dir",
                files->paths[i], source);
    return true;
}

bool result_files_spare_data(const ResultFiles *files, const char *model)
{
    bool all_spared = true;
    for (int i = 0; all_spared && i < files->count; i++) {
        const char *path = files->paths[i];
        char *beside = text_format("%.*s%s", (int)system_folder_length(model), model,
                                   path + system_folder_length(path));
        FILE *file = system_path_kind(path) == PATH_FILE && system_same_file(path, beside)
                         ? fopen(path, "rb")
                         : NULL;
        all_spared = !file || npy_has_magic(file) ||
                     COMPLAIN("'%s' is no .npy file, and may hold the model's weights; choose "
                              "another --output-dir",
                              path);
        if (file)
            fclose(file);
        free(beside);
    }
    return all_spared;
}

static bool cannot_write(const char *path, int cause)
{
    return COMPLAIN("cannot write '%s': %s", path, strerror(cause));
}

/* A folder in one file's place costs only that file. */
bool result_files_write(const ResultFiles *files, const Results *results)
{
    Staging staging = {0};
    const char *failed = NULL;
    for (int i = 0; !failed && i < files->count; i++) {
        if (system_path_kind(files->paths[i]) == PATH_FOLDER)
            continue;
        FILE *file = staging_open(&staging, files->paths[i]);
        if (file)
            npy_write(file, &results->items[i].tensor);
        failed = file && staging_close(file) ? NULL : files->paths[i];
    }
    if (!failed)
        failed = staging_commit(&staging);
    bool all_written = !failed || cannot_write(failed, errno);
    staging_end(&staging);
    for (int i = 0; !failed && i < files->count; i++) {
        const Result *result = &results->items[i];
        if (system_path_kind(files->paths[i]) == PATH_FOLDER)
            all_written = cannot_write(files->paths[i], EISDIR);
        else
            emit(stdout, AS_TERMINAL, "%s: %s %s -> %s\n", result->name,
                 polyop_dtype_name(result->tensor.dtype), shape_text(result->tensor.shape).text,
                 files->paths[i]);
    }
    return all_written;
}
