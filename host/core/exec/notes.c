#include "core/exec/notes.h"

#include "core/exec/derived.h"
#include "core/exec/recording.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NOTES_PER_TENSOR = 32
};

struct StoredNote {
    StoredNote *next;
    NoteKey key;
    int64_t part; /* which view of the storage has it; see part_of */
    NotePolicy policy;
    bool ambiguous;
    int64_t uses;        /* equal forward calls that backward has yet to answer */
    bool was_used;       /* then a different call replaces it: its repeats may never be answered */
    Segment *segment;    /* the forward call's, which may still fail */
    bool is_overwritten; /* its carrier */
    uint64_t recording;  /* see number_of; the forward call's */
    PolyopDevice *device;
    Tensor carrier; /* only while a call has it */
    bool was_found; /* likewise: the call took it off the carrier, rather than made it */
    Note note;
    Tensor snapshots[];
};

/* 0 for all of a storage, under any shape. */
static int64_t part_of(Tensor tensor)
{
    if (tensor->is_whole)
        return 0;
    uint64_t key = key_with(key_with(1, tensor->place.offset), tensor->count);
    for (int i = 0; i < tensor->shape.ndim && !tensor->is_dense; i++)
        key = key_with(key_with(key, tensor->shape.dims[i]), tensor->place.strides[i]);
    return (int64_t)(key >> 1);
}

int64_t note_identity(Tensor tensor)
{
    return tensor ? (int64_t)tensor->storage->id ^ part_of(tensor) : 0;
}

static void drop_snapshots(StoredNote *stored)
{
    for (int i = 0; i < stored->note.tensor_count; i++)
        tensor_unreference(stored->snapshots[i]);
    stored->note.tensor_count = 0;
}

void notes_destroy(StoredNote *notes)
{
    while (notes) {
        StoredNote *next = notes->next;
        drop_snapshots(notes);
        segment_release(notes->device, notes->segment);
        free(notes);
        notes = next;
    }
}

static StoredNote *detach(StoredNote **link)
{
    StoredNote *stored = *link;
    if (stored) {
        *link = stored->next;
        stored->next = NULL;
    }
    return stored;
}

/* The link to the note with this key, or the NULL one at the end of the list. A note whose forward
 * call turned out to have failed is dropped on the way. */
static StoredNote **link_in(Storage *storage, int64_t part, const NoteKey *key)
{
    StoredNote **link = &storage->notes;
    while (*link) {
        const StoredNote *stored = *link;
        if (stored->policy == NOTE_CONSUMED && !stored->ambiguous && stored->segment &&
            stored->segment->error.status)
            notes_destroy(detach(link));
        else if (stored->part == part && stored->key.kind == key->kind &&
                 memcmp(stored->key.words, key->words, sizeof key->words) == 0)
            break;
        else
            link = &(*link)->next;
    }
    return link;
}

static StoredNote **link_to(Tensor carrier, const NoteKey *key)
{
    return link_in(carrier->storage, part_of(carrier), key);
}

/* A number that no other recording has had, or 0 for none. */
static uint64_t number_of(const Recording *recording)
{
    return recording ? recording->segment->first_call : 0;
}

static void give_to_call(Call *call, Tensor carrier, StoredNote *stored)
{
    stored->carrier = carrier;
    stored->next = call->notes;
    call->notes = stored;
}

void note_leave(Call *call, Tensor carrier, const NoteKey *key, NotePolicy policy, const Note *note)
{
    if (!call_ok(call))
        return;
    StoredNote *stored = calloc(1, sizeof *stored + (size_t)note->tensor_count * sizeof(Tensor));
    if (!stored) {
        error_out_of_host_memory(&call->error);
        return;
    }
    stored->key = *key;
    stored->part = part_of(carrier);
    stored->policy = policy;
    stored->uses = 1;
    stored->segment = segment_retain(call->segment);
    stored->recording = number_of(call->recording);
    stored->device = call->device;
    stored->note = *note;
    stored->note.tensors = stored->snapshots;
    for (int i = 0; i < note->tensor_count; i++)
        if (note->tensors[i])
            stored->snapshots[i] = call_snapshot(call, note->tensors[i]);
    give_to_call(call, carrier, stored);
}

/* A recording has both calls or neither: a replay would otherwise pair one with the other's data.
 * Shapes are fixed in it anyway. */
static bool check_pairing(Call *call, const StoredNote *stored, const char *explicit_form)
{
    bool is_paired = !call->recording || stored->policy == NOTE_OF_SHAPE ||
                     stored->recording == number_of(call->recording);
    for (int i = 0; i < stored->note.tensor_count; i++) {
        const Storage *storage = stored->snapshots[i] ? stored->snapshots[i]->storage : NULL;
        if (!storage || !storage->block)
            continue;
        const Hold *hold = storage->holds;
        is_paired &= call->recording == (hold && hold->is_born ? hold->recording : NULL) &&
                     !storage->is_void;
    }
    return is_paired ||
           call_fail(
               call, STATUS_INVALID_ARGUMENT,
               "it and its forward call must be in one recording, or both have run; or use %s",
               explicit_form);
}

const Note *note_find(Call *call, Tensor carrier, const NoteKey *key, const char *explicit_form)
{
    if (!call_ok(call))
        return NULL;
    StoredNote **link = link_to(carrier, key);
    StoredNote *stored = *link;
    if (!stored) {
        if (carrier->storage->dropped_note_kinds & (1u << key->kind))
            call_fail(call, STATUS_INVALID_ARGUMENT,
                      "a tensor remembers its last %d different forward calls, and this one is not "
                      "among them; use %s",
                      MAX_NOTES_PER_TENSOR, explicit_form);
        return NULL;
    }
    if (stored->ambiguous) {
        stored->uses = 0; /* the next forward call starts afresh */
        if (stored->policy == NOTE_CONSUMED)
            notes_destroy(detach(link));
        call_fail(call, STATUS_INVALID_ARGUMENT,
                  "two different forward calls were pending, and either could be meant; use %s",
                  explicit_form);
        return NULL;
    }
    if (!check_pairing(call, stored, explicit_form))
        return NULL;
    stored->was_found = true;
    give_to_call(call, carrier, detach(link));
    return &stored->note;
}

bool note_is_ambiguous(Tensor carrier, const NoteKey *key)
{
    const StoredNote *stored = *link_to(carrier, key);
    return stored && stored->ambiguous;
}

void notes_copy(Call *call, Tensor copy, Tensor source)
{
    if (call_ok(call))
        copy->storage->met_given_statistics |= source->storage->met_given_statistics;
    for (const StoredNote *old = source->storage->notes; old && call_ok(call); old = old->next) {
        /* A call that has been answered may be followed by another on the source alone. */
        bool is_stale = old->policy == NOTE_OF_CONTENTS && old->uses == 0;
        if (old->policy == NOTE_CONSUMED || old->note.tensor_count > 0 || is_stale ||
            old->part != part_of(source))
            continue;
        note_leave(call, copy, &old->key, old->policy, &old->note);
        if (call_ok(call)) {
            call->notes->ambiguous = old->ambiguous;
            call->notes->uses = old->uses;
            call->notes->recording = old->recording;
            call->notes->is_overwritten = old->is_overwritten;
        }
    }
}

/* A write to a tensor with a snapshot moves it to a new block, so one block means one content. */
static bool is_same_snapshot(Tensor a, Tensor b)
{
    const Storage *x = a->storage, *y = b->storage;
    return (x->block == y->block || (x->origin && x->origin == y->origin)) &&
           shape_same_dims(&a->shape, &b->shape);
}

static bool same_contents(const Note *a, const Note *b)
{
    bool same =
        a->tensor_count == b->tensor_count && memcmp(a->values, b->values, sizeof a->values) == 0;
    for (int i = 0; same && i < a->tensor_count; i++) {
        Tensor x = a->tensors[i], y = b->tensors[i];
        same = x && y ? is_same_snapshot(x, y) : x == y;
    }
    return same;
}

void notes_mark_all_overwritten(Storage *storage)
{
    for (StoredNote *stored = storage->notes; stored; stored = stored->next)
        stored->is_overwritten = true;
}

void notes_mark_overwritten(Tensor tensor)
{
    for (StoredNote *stored = tensor->storage->notes; stored; stored = stored->next)
        stored->is_overwritten |= tensor->is_whole || stored->part == part_of(tensor);
}

static bool is_pending(const StoredNote *stored)
{
    if (stored->policy == NOTE_CONSUMED)
        return !stored->was_used;
    return stored->uses > 0 && (stored->policy == NOTE_OF_SHAPE || !stored->is_overwritten);
}

static void attach(Storage *storage, StoredNote *stored)
{
    StoredNote *old = detach(link_in(storage, stored->part, &stored->key));
    if (old && !old->ambiguous && same_contents(&old->note, &stored->note)) {
        stored->uses += stored->policy == NOTE_CONSUMED || is_pending(old) ? old->uses : 0;
    } else if (old && is_pending(old)) {
        stored->ambiguous = true;
        stored->uses = 1;
        drop_snapshots(stored);
    }
    notes_destroy(old);
    stored->was_found = false;
    stored->next = storage->notes;
    storage->notes = stored;
    storage->destroy_notes = notes_destroy;

    StoredNote **link = &storage->notes;
    for (int i = 0; *link && i < MAX_NOTES_PER_TENSOR; i++)
        link = &(*link)->next;
    if (*link) {
        storage->dropped_note_kinds |= 1u << (*link)->key.kind;
        notes_destroy(detach(link));
    }
}

/* A call that succeeds leaves the notes that it made and uses up those that it took; one that fails
 * puts those back. */
void notes_end_call(Call *call)
{
    while (call->notes) {
        StoredNote *stored = detach(&call->notes);
        if (stored->was_found && call_ok(call)) {
            stored->was_used = true;
            stored->uses -= stored->uses > 0;
        }
        if (stored->was_found ? stored->uses > 0 || stored->policy != NOTE_CONSUMED : call_ok(call))
            attach(stored->carrier->storage, stored);
        else
            notes_destroy(stored);
    }
}

static StoredNote *clone(const StoredNote *stored, Error *error)
{
    size_t bytes = sizeof *stored + (size_t)stored->note.tensor_count * sizeof(Tensor);
    StoredNote *copy = malloc(bytes);
    if (!copy) {
        error_out_of_host_memory(error);
        return NULL;
    }
    memcpy(copy, stored, bytes);
    copy->next = NULL;
    copy->segment = NULL;
    copy->note.tensors = copy->snapshots;
    for (int i = 0; i < copy->note.tensor_count; i++)
        if (copy->snapshots[i])
            atomic_fetch_add(&copy->snapshots[i]->references, 1);
    return copy;
}

Status notes_keep(Recording *recording, Error *error)
{
    for (Hold *hold = recording->holds; hold; hold = hold->next)
        for (const StoredNote *stored = hold->storage->notes; stored; stored = stored->next) {
            if (stored->recording != number_of(recording))
                continue;
            StoredNote *kept = clone(stored, error);
            if (!kept)
                return error->status;
            kept->next = hold->notes;
            hold->notes = kept;
        }
    return STATUS_SUCCESS;
}

void notes_renew(Call *call, const Recording *recording)
{
    for (const Hold *hold = recording->holds; hold; hold = hold->next)
        for (const StoredNote *kept = hold->notes; kept && call_ok(call); kept = kept->next) {
            StoredNote *there = *link_in(hold->storage, kept->part, &kept->key);
            if (there && there->recording == kept->recording &&
                there->ambiguous == kept->ambiguous) {
                there->uses = kept->uses;
                there->was_used = kept->was_used;
                there->is_overwritten = kept->is_overwritten;
            } else if ((there = clone(kept, &call->error)) != NULL) {
                attach(hold->storage, there);
            }
        }
}
