/* The work that one thread enqueues between two waits, and whether it went well.
 *
 * Kernels that check their data share the segment's fault record, where the first bad value is
 * noted. Their results, and all that is computed from those, point to the segment, and are poisoned
 * if it fails. The device's lock guards all of it. */
#ifndef POLYOP_CORE_DEVICE_SEGMENT_H
#define POLYOP_CORE_DEVICE_SEGMENT_H

#include "core/device/device.h"

/* What to say if a kernel finds a bad value: "function: operand[i] is v; rule". */
typedef struct {
    const char *function, *operand;
    bool is_unsigned;
    char rule[160];
    uint32_t number; /* by which kernels report it; the device gives each out once */
} DataRule;

/* As shaders/lib/fault.inc writes it. */
typedef struct {
    uint32_t rule; /* 0: nothing is wrong */
    uint32_t position;
    uint32_t value_low, value_high;
} FaultRecord;

struct Segment {
    int references;
    bool is_reporting; /* it has been put on the device's list */
    bool settled;
    uint64_t first_call; /* its serial number */

    Error error;
    const char *failed_function; /* NULL if the driver failed, rather than a check */
    Block *fault_record;
    DataRule *rules;
    uint32_t rule_count;

    /* Once it is submitted without a wait: */
    Ticket ticket;
    FaultRecord reported;
    Segment *next_reporting;
};

Segment *segment_create(Error *error);
Segment *segment_retain(Segment *segment);
void segment_release(PolyopDevice *device, Segment *segment);

/* The number by which a kernel reports this rule, or 0 and an error. */
uint32_t segment_add_rule(PolyopDevice *device, Segment *segment, const DataRule *rule,
                          Error *error);

/* Makes the rules of a recording's segment those of one in which it is replayed. */
Status segment_share_rules(PolyopDevice *device, Segment *segment, const Segment *recorded,
                           Error *error);
bool segment_make_record(PolyopDevice *device, Segment *segment, Error *error);
BufferRange segment_record(const Segment *segment);
/* One that has failed already, for poisoning; NULL if the host has no memory. */
Segment *segment_of_failure(const char *function, const Error *error);

/* Starts the work, to which nothing is added afterwards. Settling then waits for it alone, or not
 * at all if it checks no data. */
Status segment_submit(PolyopDevice *device, Segment *segment, Ticket *ticket, Error *error);
/* For a device whose backend is closed. */
void segments_forget_reporting(PolyopDevice *device);

/* Waits, holding the lock, and finds out how the work went. Nothing is added afterwards. */
void segment_settle(PolyopDevice *device, Segment *segment);

/* Sets *error to a failed segment's, after a preamble and the name of the call at fault. */
void segment_explain(const Segment *segment, const char *preamble, Error *error);

#endif
