#include "core/device/tuning_file.h"

#include "base/types.h"

#include "base/os.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "polyop tuning "
#define FIRST_LINE MAGIC "1\n"
#define LAST_LINE "checksum %016" PRIx64 "\n"

enum {
    MAX_LINE_BYTES = 192,
    MAX_HEADING_BYTES = 768,
    LAST_LINE_BYTES = sizeof "checksum 0123456789abcdef\n" - 1,
    MAX_FILE_BYTES = 1 << 20
};

const char *decision_name(Decision decision)
{
    static const char *const names[DECISION_COUNT] = {
        [DECIDE_GEMM_PROVIDER] = "gemm.provider",
        [DECIDE_GEMM_TILE] = "gemm.tile",
        [DECIDE_CONV_FORWARD] = "conv.forward",
        [DECIDE_CONV_BACKWARD_DATA] = "conv.backward_data",
        [DECIDE_CONV_BACKWARD_FILTER] = "conv.backward_filter",
        [DECIDE_ATTENTION_FORWARD] = "attention.forward",
        [DECIDE_ATTENTION_BACKWARD] = "attention.backward"};
    return names[decision];
}

const char *tuning_state_text(TuningState state)
{
    static const char *const texts[] = {
        [TUNING_OFF] = "is turned off",
        [TUNING_ABSENT] = "does not exist, or cannot be read",
        [TUNING_LOADED] = "is in use",
        [TUNING_DAMAGED] = "is damaged, or is no tuning file",
        [TUNING_NEWER] = "is in the format of a later release",
        [TUNING_FOREIGN] = "is for another device, driver, kernel shape or restriction"};
    return texts[state];
}

/* The lines that say whose file it is. polyop's version is not among them. */
typedef struct {
    char text[MAX_HEADING_BYTES];
} Heading;

static Heading heading_of(const Settings *settings, const PolyopDeviceProperties *device)
{
    Heading heading;
    snprintf(heading.text, sizeof heading.text,
             "api %s\ndevice %s\ndriver %s\nkernels %s\nrestrictions %" PRIu32 "\n\n",
             device->backend == POLYOP_BACKEND_VULKAN ? "vulkan" : "opencl", device->name,
             device->driver, device->kernels == POLYOP_KERNELS_CPU ? "cpu" : "gpu",
             settings->options.restrictions);
    return heading;
}

/* Each of these takes a word, with the character that ends it, from the front of *text. */
static bool take_word(const char **text, const char *word)
{
    size_t length = strlen(word);
    bool matches = strncmp(*text, word, length) == 0 && (*text)[length] == ' ';
    *text += matches ? length + 1 : 0;
    return matches;
}

static bool take_number(const char **text, int64_t *number, char *end)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18 || (*text)[digits] == '\n')
        return false;
    *number = strtoll(*text, NULL, 10);
    *end = (*text)[digits];
    *text += digits + 1;
    return true;
}

/* False for a line that this release does not know. The line ends in a newline. */
static bool parse_winner(const char *line, TuningWinner *winner)
{
    *winner = (TuningWinner){0};
    int decision = 0, dtype = 0;
    while (decision < DECISION_COUNT && !take_word(&line, decision_name((Decision)decision)))
        decision++;
    while (dtype < TYPE_COUNT && !take_word(&line, polyop_dtype_name((DataType)dtype)))
        dtype++;
    if (decision == DECISION_COUNT || dtype == TYPE_COUNT)
        return false;
    winner->problem = (TuningProblem){.decision = (Decision)decision, .dtype = (DataType)dtype};

    char end = 'x';
    for (int i = 0; i < TUNING_SIZES && end == 'x'; i++)
        if (!take_number(&line, &winner->problem.sizes[i], &end))
            return false;
    size_t length = strcspn(line, " \n");
    if (end != ' ' || length >= TUNING_NAME_BYTES || line[length] != ' ')
        return false;
    memcpy(winner->candidate, line, length);
    line += length + 1;
    int64_t percent = 0;
    if (!take_number(&line, &percent, &end) || end != '%' || *line != '\n')
        return false;
    winner->percent = percent < UINT32_MAX ? (uint32_t)percent : UINT32_MAX;
    return true;
}

static void parse_winners(const char *lines, TuningFile *file)
{
    size_t capacity = 0;
    for (const char *at = lines; *at && capacity < TUNING_MAX_WINNERS; at++)
        capacity += *at == '\n';
    file->winners = capacity ? malloc(capacity * sizeof *file->winners) : NULL;
    for (size_t i = 0; file->winners && i < capacity; i++, lines = strchr(lines, '\n') + 1)
        file->count += parse_winner(lines, &file->winners[file->count]);
}

static TuningState parse(char *text, size_t size, const Heading *heading, TuningFile *file)
{
    const size_t magic = sizeof MAGIC - 1, first = sizeof FIRST_LINE - 1;
    if (size < first || memcmp(text, MAGIC, magic) != 0 || !memchr(text, '\n', size))
        return TUNING_DAMAGED;
    if (isdigit((unsigned char)text[magic]) && strtoul(text + magic, NULL, 10) > 1)
        return TUNING_NEWER;
    if (size < first + LAST_LINE_BYTES || memcmp(text, FIRST_LINE, first) != 0)
        return TUNING_DAMAGED;

    size -= LAST_LINE_BYTES;
    char last[LAST_LINE_BYTES + 1];
    snprintf(last, sizeof last, LAST_LINE, (uint64_t)XXH3_64bits(text, size));
    if (memcmp(text + size, last, LAST_LINE_BYTES) != 0)
        return TUNING_DAMAGED;
    text[size] = '\0';
    if (strncmp(text + first, heading->text, strlen(heading->text)) != 0)
        return TUNING_FOREIGN;
    parse_winners(text + first + strlen(heading->text), file);
    return TUNING_LOADED;
}

void tuning_file_load(const Settings *settings, const PolyopDeviceProperties *device,
                      TuningFile *file)
{
    *file = (TuningFile){.state = TUNING_OFF};
    Heading heading = heading_of(settings, device);
    if (settings->tuning_file[0])
        snprintf(file->path, sizeof file->path, "%s", settings->tuning_file);
    else if (!settings->tuning_is_off && settings->cache_dir[0])
        snprintf(file->path, sizeof file->path, "%s/%016" PRIx64 ".tuning", settings->cache_dir,
                 (uint64_t)XXH3_64bits(heading.text, strlen(heading.text)));
    else
        return;
    size_t size = 0;
    char *text = os_file_read(file->path, MAX_FILE_BYTES, &size);
    file->state = text ? parse(text, size, &heading, file) : TUNING_ABSENT;
    free(text);
}

static size_t print_winner(char *line, const TuningWinner *winner)
{
    const TuningProblem *problem = &winner->problem;
    int length = snprintf(line, MAX_LINE_BYTES, "%s %s", decision_name(problem->decision),
                          polyop_dtype_name(problem->dtype));
    for (int i = 0; i < TUNING_SIZES && problem->sizes[i]; i++)
        length += snprintf(line + length, (size_t)(MAX_LINE_BYTES - length), "%c%" PRId64,
                           i ? 'x' : ' ', problem->sizes[i]);
    length += snprintf(line + length, (size_t)(MAX_LINE_BYTES - length), " %s %" PRIu32 "%%\n",
                       winner->candidate, winner->percent);
    return (size_t)length;
}

Status tuning_file_store(const Settings *settings, const PolyopDeviceProperties *device,
                         const char *path, const TuningWinner *winners, int count, Error *error)
{
    if (count > TUNING_MAX_WINNERS)
        return error_set(error, STATUS_INVALID_ARGUMENT, "there are %d winners; a file holds %d",
                         count, TUNING_MAX_WINNERS);
    size_t capacity = MAX_HEADING_BYTES + ((size_t)count + 2) * MAX_LINE_BYTES;
    char *text = malloc(capacity);
    if (!text)
        return error_out_of_host_memory(error);
    size_t size =
        (size_t)snprintf(text, capacity, FIRST_LINE "%s", heading_of(settings, device).text);
    for (int i = 0; i < count; i++)
        size += print_winner(text + size, &winners[i]);
    size += (size_t)snprintf(text + size, capacity - size, LAST_LINE,
                             (uint64_t)XXH3_64bits(text, size));
    bool written = os_file_replace(path, text, size);
    free(text);
    return written ? STATUS_SUCCESS
                   : error_set(error, STATUS_INVALID_ARGUMENT, "cannot write %.700s", path);
}
