#include "core/device/segment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(FaultRecord) <= BACKEND_MAX_REPORT_BYTES, "backends report the record");

Segment *segment_create(Error *error)
{
    Segment *segment = calloc(1, sizeof *segment);
    if (segment)
        segment->references = 1;
    else
        error_out_of_host_memory(error);
    return segment;
}

Segment *segment_retain(Segment *segment)
{
    if (segment)
        segment->references++;
    return segment;
}

static void forget_rules(PolyopDevice *device, Segment *segment)
{
    pool_release(&device->pool, segment->fault_record);
    free(segment->rules);
    segment->fault_record = NULL;
    segment->rules = NULL;
    segment->rule_count = 0;
}

void segment_release(PolyopDevice *device, Segment *segment)
{
    if (!segment || --segment->references > 0)
        return;
    forget_rules(device, segment);
    free(segment);
}

Segment *segment_of_failure(const char *function, const Error *error)
{
    Error no_memory;
    Segment *failure = segment_create(&no_memory);
    if (failure)
        *failure = (Segment){
            .references = 1, .settled = true, .error = *error, .failed_function = function};
    return failure;
}

static BufferRange record_range(const Block *block)
{
    return (BufferRange){block->range.buffer, block->range.offset, sizeof(FaultRecord)};
}

BufferRange segment_record(const Segment *segment)
{
    return record_range(segment->fault_record);
}

bool segment_make_record(PolyopDevice *device, Segment *segment, Error *error)
{
    if (segment->fault_record)
        return true;
    Block *block = pool_allocate(&device->pool, sizeof(FaultRecord), error);
    if (block &&
        device->backend->zero(device->driver, record_range(block), error) == STATUS_SUCCESS)
        segment->fault_record = block;
    else
        pool_release(&device->pool, block);
    return segment->fault_record != NULL;
}

static Status append_rule(Segment *segment, DataRule rule, Error *error)
{
    DataRule *rules = realloc(segment->rules, (segment->rule_count + 1) * sizeof *rules);
    if (!rules)
        return error_out_of_host_memory(error);
    segment->rules = rules;
    rules[segment->rule_count++] = rule;
    return STATUS_SUCCESS;
}

uint32_t segment_add_rule(PolyopDevice *device, Segment *segment, const DataRule *rule,
                          Error *error)
{
    if (!segment_make_record(device, segment, error))
        return 0;
    for (uint32_t i = 0; i < segment->rule_count; i++) {
        const DataRule *known = &segment->rules[i];
        if (known->function == rule->function && known->operand == rule->operand &&
            known->is_unsigned == rule->is_unsigned && strcmp(known->rule, rule->rule) == 0)
            return known->number;
    }
    DataRule added = *rule;
    added.number = device->last_rule = device->last_rule % UINT32_MAX + 1;
    return append_rule(segment, added, error) ? 0 : added.number;
}

static const DataRule *find_rule(const Segment *segment, uint32_t number)
{
    for (uint32_t i = 0; i < segment->rule_count; i++)
        if (segment->rules[i].number == number)
            return &segment->rules[i];
    return NULL;
}

Status segment_share_rules(PolyopDevice *device, Segment *segment, const Segment *recorded,
                           Error *error)
{
    if (!segment_make_record(device, segment, error))
        return error->status;
    for (uint32_t i = 0; i < recorded->rule_count; i++)
        if (!find_rule(segment, recorded->rules[i].number) &&
            append_rule(segment, recorded->rules[i], error))
            return error->status;
    return STATUS_SUCCESS;
}

static void describe_fault(Segment *segment, FaultRecord record)
{
    const DataRule *rule = find_rule(segment, record.rule);
    if (!rule)
        return;
    uint64_t bits = (uint64_t)record.value_high << 32 | record.value_low;
    bool negative = !rule->is_unsigned && bits > INT64_MAX;
    segment->failed_function = rule->function;
    error_set(&segment->error, STATUS_INVALID_ARGUMENT, "%s[%u] is %s%" PRIu64 "; %s",
              rule->operand, record.position, negative ? "-" : "", negative ? 0 - bits : bits,
              rule->rule);
}

void segment_settle(PolyopDevice *device, Segment *segment)
{
    if (segment->settled)
        return;
    const Backend *backend = device->backend;
    Error *error = &segment->error;
    FaultRecord *record = &segment->reported;
    if (segment->fault_record)
        backend->read(device->driver, record_range(segment->fault_record), record, error);
    else if (segment->ticket || !backend->submit(device->driver, &segment->ticket, error))
        backend->wait(device->driver, segment->ticket, error);
    if (!error->status && record->rule > 0)
        describe_fault(segment, *record);
    segment->settled = true;
    forget_rules(device, segment);
}

static void release_finished(PolyopDevice *device)
{
    for (Segment **link = &device->reporting; *link;) {
        Segment *segment = *link;
        Error kept_by_backend;
        bool done = false;
        if (!device->backend->poll(device->driver, segment->ticket, &done, &kept_by_backend) &&
            done) {
            segment_settle(device, segment);
            *link = segment->next_reporting;
            segment_release(device, segment);
        } else {
            link = &segment->next_reporting;
        }
    }
}

Status segment_submit(PolyopDevice *device, Segment *segment, Ticket *ticket, Error *error)
{
    const Backend *backend = device->backend;
    release_finished(device); /* which may settle this one, after an attempt that failed */
    if (!segment || !segment->fault_record) {
        Status status = backend->submit(device->driver, ticket, error);
        if (segment && !status)
            segment->settled = true; /* only the device's loss can spoil it, and that lasts */
        return status;
    }
    if (!segment->is_reporting) {
        segment->is_reporting = true;
        segment->next_reporting = device->reporting;
        device->reporting = segment_retain(segment);
    }
    if (backend->submit_and_report(device->driver, record_range(segment->fault_record),
                                   &segment->reported, ticket, error))
        return error->status;
    segment->ticket = *ticket;
    pool_release(&device->pool, segment->fault_record);
    segment->fault_record = NULL;
    return STATUS_SUCCESS;
}

void segments_forget_reporting(PolyopDevice *device)
{
    while (device->reporting) {
        Segment *segment = device->reporting;
        device->reporting = segment->next_reporting;
        segment_release(device, segment);
    }
}

void segment_explain(const Segment *segment, const char *preamble, Error *error)
{
    const char *function = segment->failed_function;
    error_set(error, segment->error.status, "%s%s%s%s", preamble, function ? function : "",
              function ? ": " : "", segment->error.text);
}
