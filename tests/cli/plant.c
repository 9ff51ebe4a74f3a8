/* PLANT="ID=FAULT ID=FAULT" says what goes wrong in which case; PLANT_NAME renames the device. */
#include "catalog.h"
#include "faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__typeof__(catalog_run) __real_catalog_run, __wrap_catalog_run;
__typeof__(polyop_device_properties) __real_polyop_device_properties,
    __wrap_polyop_device_properties;

Outcome __wrap_catalog_run(const CaseKey *key, uint64_t seed, PolyopDevice *device)
{
    char entry[sizeof key->id + 1];
    snprintf(entry, sizeof entry, "%s=", key->id);
    const char *list = getenv("PLANT"), *found = list ? strstr(list, entry) : NULL;
    plant_fault(found ? found + strlen(entry) : "");
    return __real_catalog_run(key, seed, device);
}

PolyopStatus __wrap_polyop_device_properties(PolyopDevice *device,
                                             PolyopDeviceProperties *properties)
{
    PolyopStatus status = __real_polyop_device_properties(device, properties);
    const char *name = getenv("PLANT_NAME");
    if (name) {
        snprintf(properties->name, sizeof properties->name, "%s", name);
        snprintf(properties->driver, sizeof properties->driver, "%s", name);
    }
    return status;
}
