/* `polyop devices`: a table of every device, with the default one marked. */
#include "arguments.h"
#include "commands.h"
#include "emit.h"
#include "private/command.h"

#include <polyop/polyop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLUMN_COUNT = 6,
    NAME_COLUMN = 1,
    DRIVER_COLUMN = 3,
    CELL_SIZE = 256,
    LINE_WIDTH = 100,
    NAME_WIDTH = 56 /* what the other columns leave of that */
};

typedef struct {
    char cells[COLUMN_COUNT][CELL_SIZE];
} Row;

static const Row heading = {{"SELECTOR", "NAME", "KIND", "DRIVER", "MEMORY", "FLOAT64"}};

static const char usage[] = "usage: polyop devices [--details]\n\n"
                            "Lists the Vulkan and OpenCL devices, best first, and marks the\n"
                            "default. Set POLYOP_DEVICE to a selector, or to part of a name, to\n"
                            "choose another.\n\n"
                            "  --details  with each driver, and with long names in full\n";

static int report_library_error(void)
{
    fprintf(stderr, "polyop: %s\n", polyop_last_error());
    return EXIT_FAILURE;
}

const char *device_kind_name(PolyopDeviceKind kind)
{
    switch (kind) {
    case POLYOP_DEVICE_DISCRETE_GPU: return "discrete GPU";
    case POLYOP_DEVICE_INTEGRATED_GPU: return "integrated GPU";
    case POLYOP_DEVICE_CPU: return "CPU";
    default: return "other";
    }
}

static PolyopStatus describe_device(int index, Row *row)
{
    PolyopDeviceProperties device = {.struct_size = sizeof device};
    PolyopStatus status = polyop_device_describe(index, &device);
    if (status != POLYOP_STATUS_SUCCESS)
        return status;

    char memory[32];
    snprintf(memory, sizeof memory, "%.1f GiB", (double)device.memory_bytes / (1 << 30));
    const char *cells[COLUMN_COUNT] = {
        device.selector, device.name, device_kind_name(device.kind),
        device.driver,   memory,      device.float64 ? "yes" : "no",
    };
    for (int column = 0; column < COLUMN_COUNT; column++)
        snprintf(row->cells[column], CELL_SIZE, "%s", cells[column]);
    return POLYOP_STATUS_SUCCESS;
}

static void shorten_name(Row *row)
{
    char *name = row->cells[NAME_COLUMN];
    if (text_width(name) <= NAME_WIDTH)
        return;
    size_t length = NAME_WIDTH - 3;
    while (length > 0 && (name[length] & 0xc0) == 0x80) /* inside a character */
        length--;
    memcpy(name + length, "...", sizeof "...");
}

static void print_table(Row *rows, int row_count, const char *marked_selector, bool details)
{
    for (int row = 0; row < row_count && !details; row++)
        shorten_name(&rows[row]);
    int widths[COLUMN_COUNT] = {0}; /* the last stays 0, so that no line ends in spaces */
    for (int row = 0; row < row_count; row++) {
        for (int column = 0; column < COLUMN_COUNT - 1; column++) {
            int width = text_width(rows[row].cells[column]);
            if (width > widths[column])
                widths[column] = width;
        }
    }
    for (int row = 0; row < row_count; row++) {
        putchar(strcmp(rows[row].cells[0], marked_selector) == 0 ? '*' : ' ');
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (details || column != DRIVER_COLUMN)
                emit(stdout, AS_TERMINAL, "%s%-*s", column == 0 ? " " : "  ", widths[column],
                     rows[row].cells[column]);
        putchar('\n');
    }
}

static void print_note(const char *text)
{
    for (const char *start = "Note: "; *text; start = "      ") {
        size_t length = strlen(text), room = LINE_WIDTH - strlen(start) - 1;
        size_t cut = length > room ? room : length;
        while (length > room && cut > 0 && text[cut] != ' ')
            cut--;
        cut = cut > 0 ? cut : strcspn(text, " ");
        printf("%s%.*s%s\n", start, (int)cut, text, text[cut] ? "" : ".");
        text += cut + strspn(text + cut, " ");
    }
}

static void print_advice(int device_count)
{
    const CommandInterface *library = polyop_command_interface(PRIVATE_INTERFACE_VERSION);
    for (int api = POLYOP_BACKEND_VULKAN; library && api <= POLYOP_BACKEND_OPENCL; api++) {
        Error advice = library->device_advice((PolyopBackend)api);
        print_note(advice.text);
    }
    if (library && library->lacks_matrix_kernels(POLYOP_TYPE_BFLOAT16))
        printf(
            "Note: this build cannot use matrix units%s, so such products, convolutions and\n"
            "      attention are slower on GPUs that have them. Build it again with a newer glslc\n"
            "      (-DPOLYOP_GLSLC=PATH), or with micromamba on the PATH.\n",
            library->lacks_matrix_kernels(POLYOP_TYPE_FLOAT16) ? " for the 8-bit and 16-bit types"
                                                               : " for bfloat16");
    for (int i = 0; i < device_count; i++) {
        PolyopDeviceProperties device = {.struct_size = sizeof device};
        if (polyop_device_describe(i, &device) == POLYOP_STATUS_SUCCESS && !device.special_values)
            printf("Note: the driver of %s does not promise to keep NaN, infinities and the sign "
                   "of zero;\n"
                   "      `polyop conform` shows whether it does.\n",
                   device.selector);
    }
}

static int list_devices(Row *rows, int device_count, bool details)
{
    rows[0] = heading;
    for (int i = 0; i < device_count; i++)
        if (describe_device(i, &rows[i + 1]) != POLYOP_STATUS_SUCCESS)
            return report_library_error();

    /* The library resolves POLYOP_DEVICE. If that fails, the table is what the user needs. */
    PolyopDeviceProperties chosen = {.struct_size = sizeof chosen};
    bool has_default = polyop_device_properties(NULL, &chosen) == POLYOP_STATUS_SUCCESS;
    print_table(rows, device_count + 1, has_default ? chosen.selector : "", details);
    if (!has_default) {
        fflush(stdout);
        return report_library_error();
    }

    const char *requested = getenv("POLYOP_DEVICE");
    if (requested && *requested)
        printf("\n* the default, chosen by POLYOP_DEVICE=%s\n", requested);
    else
        puts("\n* the default; set POLYOP_DEVICE to a selector to choose another");
    print_advice(device_count);
    return EXIT_SUCCESS;
}

int command_devices(int argc, char **argv)
{
    Arguments arguments = {.command = "devices", .usage = usage, .count = argc, .words = argv};
    bool details = false;
    while (arguments_remain(&arguments))
        if (!take_flag(&arguments, "--details", &details))
            arguments_reject(&arguments);
    if (arguments.finished)
        return arguments.exit_code;

    int device_count = 0;
    if (polyop_device_count(&device_count) != POLYOP_STATUS_SUCCESS)
        return report_library_error();
    Row *rows = calloc((size_t)device_count + 1, sizeof *rows);
    if (!rows) {
        perror("polyop");
        return EXIT_FAILURE;
    }
    int exit_code = list_devices(rows, device_count, details);
    free(rows);
    return exit_code;
}
