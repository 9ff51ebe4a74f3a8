/* Records the small conformance cases of every operator as tapes: record_corpus FOLDER. Their
 * verdicts mean nothing here, as the mock computes nothing. */
#include "catalog.h"
#include "mock_backend.h"
#include "tape.h"

#include "base/os.h"

#include <stdio.h>
#include <stdlib.h>

static bool record(const CaseKey *key, PolyopDevice *device, const char *folder)
{
    tape_record();
    catalog_run(key, 0, device);
    size_t size;
    const uint8_t *tape = tape_stop_recording(&size);
    char path[4096];
    snprintf(path, sizeof path, "%s/%s-%d", folder, key->op->name, key->index);
    if (!os_file_replace(path, tape, size)) {
        perror(path);
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    PolyopDeviceOptions options = {
        .struct_size = sizeof options, .selector = MOCK_CARD, .cache_dir = ""};
    PolyopDevice *device = NULL;
    if (argc != 2 || polyop_device_open_with(&options, &device)) {
        fprintf(stderr, "%s\n", argc != 2 ? "usage: record_corpus FOLDER" : polyop_last_error());
        return EXIT_FAILURE;
    }
    bool sound = true;
    for (const Family *const *family = catalog_families; *family; family++) {
        for (int i = 0; i < (*family)->operator_count; i++) {
            CaseKey key;
            for (int at = 0; sound && catalog_next(&(*family)->operators[i], CUT_THIN, &at, &key);)
                sound = key.index >= RANDOM_CASES || record(&key, device, argv[1]);
        }
    }
    polyop_device_close(device);
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
