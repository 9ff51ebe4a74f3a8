#include "backend/shared/staging.h"

#include "base/numbers.h"

#include <string.h>

static Status move_to_next_part(Staging *staging, Error *error)
{
    Status status = timeline_submit(staging->timeline, &staging->last_use[staging->part], error);
    if (status)
        return status;
    staging->part = (staging->part + 1) % STAGING_PARTS;
    staging->part_used = 0;
    return timeline_wait(staging->timeline, staging->last_use[staging->part], error);
}

static Status reserve(Staging *staging, size_t bytes, size_t *offset, Error *error)
{
    Status status = STATUS_SUCCESS;
    if (staging->part_used + bytes > STAGING_PART_BYTES)
        status = move_to_next_part(staging, error);
    *offset = (size_t)staging->part * STAGING_PART_BYTES + staging->part_used;
    if (!status)
        staging->part_used += (size_t)round_up((int64_t)bytes, BACKEND_ALIGNMENT);
    return status;
}

/* Keeps a steady loop on the same few pages. */
static void rewind_if_idle(Staging *staging)
{
    if (timeline_is_idle(staging->timeline)) {
        staging->part = 0;
        staging->part_used = 0;
    }
}

static BufferRange piece_of(BufferRange whole, size_t start)
{
    return (BufferRange){whole.buffer, whole.offset + start,
                         MIN(whole.bytes - start, (size_t)STAGING_PART_BYTES)};
}

bool staging_spares_a_wait(const Staging *staging, size_t bytes)
{
    return !timeline_is_idle(staging->timeline) && bytes <= STAGING_RING_BYTES - STAGING_PART_BYTES;
}

Status staging_write(Staging *staging, BufferRange to, const void *data, Error *error)
{
    rewind_if_idle(staging);
    Status status = timeline_check(staging->timeline, error);
    for (size_t start = 0; !status && start < to.bytes; start += STAGING_PART_BYTES) {
        BufferRange piece = piece_of(to, start);
        size_t offset;
        status = reserve(staging, piece.bytes, &offset, error);
        if (status)
            break;
        memcpy(staging->memory + offset, (const char *)data + start, piece.bytes);
        status = staging->upload(staging->timeline->device, piece, offset, error);
    }
    return status;
}

typedef struct {
    BufferRange piece;
    size_t offset;
    Ticket ticket;
} Download;

static Status start_download(Staging *staging, BufferRange piece, Download *download, Error *error)
{
    download->piece = piece;
    download->offset = STAGING_RING_BYTES;
    Status status = piece.bytes > STAGING_SHORT_READ_BYTES
                        ? reserve(staging, piece.bytes, &download->offset, error)
                        : STATUS_SUCCESS;
    if (!status)
        status = staging->download(staging->timeline->device, piece, download->offset, error);
    return status ? status : timeline_submit(staging->timeline, &download->ticket, error);
}

static Status finish_download(Staging *staging, const Download *download, char *data, Error *error)
{
    Status status = timeline_wait(staging->timeline, download->ticket, error);
    if (!status && staging->reveal)
        status =
            staging->reveal(staging->timeline->device, download->piece, download->offset, error);
    if (!status)
        memcpy(data, staging->memory + download->offset, download->piece.bytes);
    return status;
}

Status staging_read(Staging *staging, BufferRange from, void *data, Error *error)
{
    rewind_if_idle(staging);
    Download current = {0}, next = {0};
    Status status = start_download(staging, piece_of(from, 0), &current, error);
    for (size_t start = 0; !status && start < from.bytes; start += STAGING_PART_BYTES) {
        if (from.bytes - start > STAGING_PART_BYTES)
            status =
                start_download(staging, piece_of(from, start + STAGING_PART_BYTES), &next, error);
        if (!status)
            status = finish_download(staging, &current, (char *)data + start, error);
        current = next;
    }
    return status;
}
