#include "core/device/device_list.h"

#include "base/numbers.h"
#include "base/words.h"
#include "core/device/last_error.h"
#include "core/device/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Backend *const backends[] = {
#ifndef POLYOP_NO_VULKAN
    &vulkan_backend,
#endif
#ifndef POLYOP_NO_OPENCL
    &opencl_backend,
#endif
};

static const char *const backend_names[] = {
    [POLYOP_BACKEND_VULKAN] = "vulkan", [POLYOP_BACKEND_OPENCL] = "opencl"};

const Backend *backend_for(PolyopBackend api)
{
    for (size_t b = 0; b < COUNT_OF(backends); b++)
        if ((size_t)api < COUNT_OF(backend_names) &&
            strcmp(backends[b]->name, backend_names[api]) == 0)
            return backends[b];
    return NULL;
}

typedef struct {
    Candidate candidates[COUNT_OF(backends) * BACKEND_MAX_DEVICES];
    int count;
    BackendInfo listed[BACKEND_MAX_DEVICES];
} Listing;

/* Lower is better. A GPU that both APIs reach goes to Vulkan; a CPU is far faster under OpenCL. */
static int rank(const PolyopDeviceProperties *device)
{
    bool vulkan = device->backend == POLYOP_BACKEND_VULKAN;
    switch (device->kind) {
    case POLYOP_DEVICE_DISCRETE_GPU: return vulkan ? 0 : 1;
    case POLYOP_DEVICE_INTEGRATED_GPU: return vulkan ? 2 : 3;
    case POLYOP_DEVICE_CPU: return vulkan ? 6 : 5;
    default: return vulkan ? 4 : 7; /* a virtual GPU; a simulator */
    }
}

static void insert_ranked(Listing *listing, const Backend *backend, int index)
{
    Candidate candidate = {backend, index, listing->listed[index].properties};
    candidate.properties.kernels = POLYOP_KERNELS_AUTO;
    candidate.properties.gemm = POLYOP_GEMM_AUTO;
    int place = listing->count++;
    for (; place > 0 &&
           rank(&listing->candidates[place - 1].properties) > rank(&candidate.properties);
         place--)
        listing->candidates[place] = listing->candidates[place - 1];
    listing->candidates[place] = candidate;
}

/* Selectors number an API's devices best first, so "vulkan" and "vulkan:0" are the same. */
static void name_selectors(Listing *listing, const Backend *backend)
{
    int number = 0;
    for (int i = 0; i < listing->count; i++) {
        PolyopDeviceProperties *properties = &listing->candidates[i].properties;
        if (listing->candidates[i].backend == backend)
            snprintf(properties->selector, sizeof properties->selector, "%s:%d", backend->name,
                     number++);
    }
}

/* One device at least, of one backend or with NULL of all, or NULL and an error. */
static Listing *list_devices(const Backend *only, Error *error)
{
    Listing *listing = calloc(1, sizeof *listing);
    if (!listing) {
        error_out_of_host_memory(error);
        return NULL;
    }
    Error why_none[COUNT_OF(backend_names)] = {0};
    for (size_t b = 0; b < COUNT_OF(backends); b++) {
        if (only && only != backends[b])
            continue;
        int count = backends[b]->list(listing->listed, &why_none[b]);
        if (why_none[b].status == STATUS_ALLOC_FAILED) { /* or a worse device would be chosen */
            *error = why_none[b];
            free(listing);
            return NULL;
        }
        for (int i = 0; i < count; i++)
            insert_ranked(listing, backends[b], i);
        name_selectors(listing, backends[b]);
    }
    if (listing->count > 0)
        return listing;
    free(listing);
    error_set(error, STATUS_NOT_SUPPORTED, "no device was found: %s%s%s", why_none[0].text,
              why_none[0].text[0] && why_none[1].text[0] ? "; " : "", why_none[1].text);
    return NULL;
}

Error device_advice(PolyopBackend api)
{
    Error advice = {0};
    const Backend *backend = backend_for(api);
    BackendInfo *devices = malloc(BACKEND_MAX_DEVICES * sizeof *devices);
    if (backend && devices)
        backend->list(devices, &advice);
    free(devices);
    return advice;
}

static bool names_backend(const char *selector, const char *name)
{
    return words_find(name, selector, strcspn(selector, ":")) == 0;
}

static const Backend *backend_named_by(const char *selector)
{
    for (size_t b = 0; b < COUNT_OF(backends); b++)
        if (names_backend(selector, backends[b]->name))
            return backends[b];
    return NULL;
}

static bool matches(const PolyopDeviceProperties *device, const char *selector)
{
    if (!backend_named_by(selector))
        return !selector[0] || text_contains(device->name, selector);
    return !strchr(selector, ':') || words_find(device->selector, selector, strlen(selector)) == 0;
}

static Status refuse_selector(const Listing *listing, const char *selector, Error *error)
{
    char found[ERROR_TEXT_SIZE] = "";
    for (int i = 0; i < listing->count; i++) {
        const PolyopDeviceProperties *device = &listing->candidates[i].properties;
        size_t length = strlen(found);
        snprintf(found + length, sizeof found - length, "%s%s (%s)", i ? ", " : "",
                 device->selector, device->name);
    }
    return error_set(error, STATUS_INVALID_ARGUMENT, "no device matches \"%s\"; there are %s",
                     selector, found);
}

Status device_select(const char *selector, Candidate *chosen, Error *error)
{
    for (size_t api = 0; api < COUNT_OF(backend_names); api++)
        if (names_backend(selector, backend_names[api]) && !backend_for((PolyopBackend)api))
            return error_set(error, STATUS_NOT_SUPPORTED,
                             "no device matches \"%s\"; this library was built without %s",
                             selector, backend_names[api]);
    Listing *listing = list_devices(backend_named_by(selector), error);
    if (!listing)
        return error->status;
    int i = 0;
    while (i < listing->count && !matches(&listing->candidates[i].properties, selector))
        i++;
    Status status = STATUS_SUCCESS;
    if (i < listing->count)
        *chosen = listing->candidates[i];
    else
        status = refuse_selector(listing, selector, error);
    free(listing);
    return status;
}

PolyopStatus polyop_device_count(int *count)
{
    if (!count)
        return report_failure(__func__, STATUS_INVALID_ARGUMENT, "count is NULL; it is required");
    Error error = {0};
    Listing *listing = list_devices(NULL, &error);
    *count = listing ? listing->count : 0;
    free(listing);
    return report(__func__, &error);
}

PolyopStatus polyop_device_describe(int index, PolyopDeviceProperties *properties)
{
    Error error = {0};
    Listing *listing = list_devices(NULL, &error);
    if (listing && (index < 0 || index >= listing->count))
        error_set(&error, STATUS_OUT_OF_RANGE, "index is %d; it must be 0 to %d", index,
                  listing->count - 1);
    else if (listing)
        versioned_write("properties", properties, &listing->candidates[index].properties,
                        sizeof *properties, &error);
    free(listing);
    return report(__func__, &error);
}
