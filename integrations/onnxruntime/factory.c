/* What ONNX Runtime finds when it loads the library: the list of devices, and a way to sessions. */
#include "provider.h"
#include "transfer.h"

#include <stdio.h>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

enum {
    MAX_DEVICES = 64,
    /* Earlier ones give two islands one name, and crash on a value that outlives its session. */
    OLDEST_VERSION = 12404
};

typedef struct {
    PolyopDeviceProperties properties;
    OrtHardwareDevice *hardware;
    OrtMemoryInfo *memory;
} Listed;

/* Sessions and values reach these and the factory even after the library is unregistered, so they
 * are never released. ONNX Runtime registers one library at a time. */
static Listed listed_devices[MAX_DEVICES];
static const OrtLogger *program_logger;

typedef struct {
    OrtEpFactory *factory;
    OrtEpDevice **devices;
    size_t room, *count;
} Listing;

static void release_pairs(void *pairs)
{
    ort->ReleaseKeyValuePairs(pairs);
}

static OrtKeyValuePairs *new_pairs(Job *job)
{
    OrtKeyValuePairs *pairs;
    ort->CreateKeyValuePairs(&pairs);
    return job_own(job, pairs, release_pairs);
}

/* ONNX Runtime's own list of hardware is empty of GPUs on many machines, and cannot be matched with
 * the drivers' lists where it is not. So each device has hardware of its own. */
static void describe_device(Job *job, int index, Listed *listed)
{
    PolyopDeviceProperties *properties = &listed->properties;
    properties->struct_size = sizeof *properties;
    check_polyop(job, polyop_device_describe(index, properties));
    OrtKeyValuePairs *pairs = new_pairs(job);
    ort->AddKeyValuePair(pairs, "Description", properties->name);
    ort->AddKeyValuePair(pairs, "Discrete",
                         properties->kind == POLYOP_DEVICE_DISCRETE_GPU ? "1" : "0");
    OrtHardwareDeviceType type = properties->kind == POLYOP_DEVICE_CPU ? OrtHardwareDeviceType_CPU
                                                                       : OrtHardwareDeviceType_GPU;
    check(job, ort_ep->CreateHardwareDevice(type, properties->vendor_id, (uint32_t)index,
                                            properties->name, pairs, &listed->hardware));
    check(job, ort->CreateMemoryInfo_V2(PROVIDER_NAME, OrtMemoryInfoDeviceType_GPU, MEMORY_VENDOR,
                                        FIRST_MEMORY_ID + index, OrtDeviceMemoryType_DEFAULT, 0,
                                        OrtDeviceAllocator, &listed->memory));
}

static void list_devices(Job *job, void *argument)
{
    const Listing *listing = argument;
    int count = 0;
    if (polyop_device_count(&count))
        check(job, ort->Logger_LogMessage(program_logger, ORT_LOGGING_LEVEL_WARNING,
                                          polyop_last_error(), ORT_TSTR("polyop"), 0, "provider"));
    for (int i = 0; i < count && i < MAX_DEVICES && (size_t)i < listing->room; i++) {
        Listed *listed = &listed_devices[i];
        if (!listed->memory)
            describe_device(job, i, listed);
        OrtKeyValuePairs *pairs = new_pairs(job);
        ort->AddKeyValuePair(pairs, "selector", listed->properties.selector);
        ort->AddKeyValuePair(pairs, "name", listed->properties.name);
        ort->AddKeyValuePair(pairs, "driver", listed->properties.driver);
        check(job, ort_ep->CreateEpDevice(listing->factory, listed->hardware, pairs, NULL,
                                          &listing->devices[i]));
        ++*listing->count;
        check(job, ort_ep->EpDevice_AddAllocatorInfo(listing->devices[i], listed->memory));
    }
}

static OrtStatus *ORT_API_CALL get_devices(OrtEpFactory *base,
                                           const OrtHardwareDevice *const *found,
                                           size_t found_count, OrtEpDevice **devices, size_t room,
                                           size_t *count)
{
    (void)found, (void)found_count;
    *count = 0;
    return job_run(list_devices, &(Listing){base, devices, room, count});
}

typedef struct {
    const OrtKeyValuePairs *const *devices;
    size_t device_count;
    const OrtSessionOptions *options;
    const OrtLogger *logger;
    OrtEp **provider;
} Session;

static void start_session(Job *job, void *argument)
{
    const Session *session = argument;
    if (session->device_count != 1)
        fail(job, ORT_INVALID_ARGUMENT, "the session has %zu of polyop's devices; it must have one",
             session->device_count);
    Options options = read_options(job, session->options);
    if (!options.device)
        options.device = ort->GetKeyValue(session->devices[0], "selector");
    *session->provider = provider_create(job, &options, session->options, session->logger);
}

static OrtStatus *ORT_API_CALL create_provider(OrtEpFactory *base,
                                               const OrtHardwareDevice *const *hardware,
                                               const OrtKeyValuePairs *const *devices, size_t count,
                                               const OrtSessionOptions *options,
                                               const OrtLogger *logger, OrtEp **provider)
{
    (void)base, (void)hardware;
    return job_run(start_session, &(Session){devices, count, options, logger, provider});
}

static void ORT_API_CALL release_provider(OrtEpFactory *base, OrtEp *provider)
{
    (void)base;
    provider_release(provider);
}

/* ONNX Runtime makes one for each device as it loads the library, so this opens none. */
static OrtStatus *ORT_API_CALL create_allocator(OrtEpFactory *base, const OrtMemoryInfo *memory,
                                                const OrtKeyValuePairs *options,
                                                OrtAllocator **allocator)
{
    (void)base, (void)options;
    int id;
    OrtStatus *status = ort->MemoryInfoGetId(memory, &id);
    if (status)
        return status;
    const Listed *listed = &listed_devices[id - FIRST_MEMORY_ID];
    return allocator_create(listed->memory, NULL, listed->properties.selector, allocator);
}

static void ORT_API_CALL release_allocator(OrtEpFactory *base, OrtAllocator *allocator)
{
    (void)base;
    allocator_release(allocator);
}

static OrtStatus *ORT_API_CALL create_transfer(OrtEpFactory *base, OrtDataTransferImpl **transfer)
{
    (void)base;
    *transfer = data_transfer();
    return NULL;
}

static const char *ORT_API_CALL get_name(const OrtEpFactory *base)
{
    (void)base;
    return PROVIDER_NAME;
}

static uint32_t ORT_API_CALL get_vendor_id(const OrtEpFactory *base)
{
    (void)base;
    return MEMORY_VENDOR;
}

static const char *ORT_API_CALL get_version(const OrtEpFactory *base)
{
    (void)base;
    return polyop_version();
}

static bool ORT_API_CALL is_stream_aware(const OrtEpFactory *base)
{
    (void)base;
    return false;
}

static OrtEpFactory factory = {OLDEST_API_VERSION,
                               .GetName = get_name,
                               .GetVendor = get_name,
                               .GetSupportedDevices = get_devices,
                               .CreateEp = create_provider,
                               .ReleaseEp = release_provider,
                               .GetVendorId = get_vendor_id,
                               .GetVersion = get_version,
                               .CreateAllocator = create_allocator,
                               .ReleaseAllocator = release_allocator,
                               .CreateDataTransfer = create_transfer,
                               .IsStreamAware = is_stream_aware};

static long version_number(const char *text)
{
    long number = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        number = 100 * number + strtol(text, &end, 10);
        text = end + (*end == '.');
    }
    return number;
}

EXPORTED OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *runtime,
                                      const OrtLogger *logger, OrtEpFactory **factories,
                                      size_t room, size_t *count);
EXPORTED OrtStatus *ReleaseEpFactory(OrtEpFactory *base);

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *runtime,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t room,
                             size_t *count)
{
    (void)registered_name;
    *count = 0;
    long version = version_number(runtime->GetVersionString());
    const OrtApi *api = version >= OLDEST_VERSION ? runtime->GetApi(OLDEST_API_VERSION) : NULL;
    if (!api) {
        char text[200];
        snprintf(text, sizeof text,
                 "this is ONNX Runtime %.50s; polyop's provider needs 1.24.4 or later",
                 runtime->GetVersionString());
        return runtime->GetApi(1)->CreateStatus(ORT_NOT_IMPLEMENTED, text);
    }
    ort = api;
    ort_version = version;
    ort_ep = ort->GetEpApi();
    if (room == 0)
        return ort->CreateStatus(ORT_FAIL, "there is no room for polyop's provider");
    program_logger = logger;
    factories[(*count)++] = &factory;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *base)
{
    (void)base;
    devices_close_idle();
    return NULL;
}
