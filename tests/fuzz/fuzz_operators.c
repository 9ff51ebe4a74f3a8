/* Plays tapes of operator calls on the mock backend. $POLYOP_LOG=trace shows what a tape does. */
#include "faults.h"
#include "fuzzer.h"
#include "mock_backend.h"
#include "tape.h"

#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_COMMANDS = 600 /* ends a sequence of a billion steps */
};

static const char *const models[] = {MOCK_CPU, MOCK_CARD, MOCK_PHONE};
static PolyopDevice *devices[COUNT_OF(models)];

static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", otherwise);
    abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        PolyopDeviceOptions options = {
            .struct_size = sizeof options, .selector = models[i], .cache_dir = ""};
        Status status = polyop_device_open_with(&options, &devices[i]);
        require(!status, polyop_last_error());
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < TAPE_HEADER_BYTES)
        return 0;
    PolyopDevice *device = devices[data[TAPE_DEVICE] % COUNT_OF(devices)];
    uint8_t command = data[TAPE_FAILING_COMMAND], allocation = data[TAPE_FAILING_MALLOC];
    mock_queue = (MockQueue){.command_limit = command ? command : MAX_COMMANDS};
    require(!polyop_scope_begin(), "no scope");
    fault_arm((Fault){.sites = allocation ? SITE_HOST : 0, .position = allocation - 1});
    tape_play(data, size, device);
    fault_disarm();
    polyop_auc_reset();

    PolyopMemoryStats memory = {.struct_size = sizeof memory};
    require(!polyop_scope_end() && !polyop_memory_trim(device) &&
                !polyop_memory_stats(device, &memory) && memory.bytes_reserved == 0,
            "device memory was leaked");
    return 0;
}

/* The header matters far more than its share of the bytes. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (size < TAPE_HEADER_BYTES || seed % 3 != 0)
        return LLVMFuzzerMutate(data, size, max_size);
    unsigned place = seed / 3 % TAPE_HEADER_BYTES;
    data[place] = (uint8_t)(seed >> 8);
    if (place >= TAPE_SUBSTITUTIONS) {
        place -= (place - TAPE_SUBSTITUTIONS) % 2;
        data[place] = (uint8_t)(seed >> 16) % 9;
        data[place + 1] = (uint8_t)(seed >> 8);
    }
    return size;
}
