/* Forward notes: what a forward call leaves on a tensor for a backward call whose prototype in the
 * standard lacks it. They live on the storage, so views of the same elements share them, and they
 * die with it. */
#ifndef POLYOP_CORE_EXEC_NOTES_H
#define POLYOP_CORE_EXEC_NOTES_H

#include "core/exec/call.h"

typedef enum {
    NOTE_CONV_INPUT_SHAPE,
    NOTE_CONV_FILTER_SHAPE,
    NOTE_NORM_STATISTICS,
    NOTE_CELL_INPUT,
    NOTE_RECURRENT_INPUT,
    NOTE_EMBEDDING_INDICES
} NoteKind;

enum {
    NOTE_KEY_WORDS = 20,
    NOTE_VALUE_WORDS = 8
};

/* Unused words are 0. A tensor goes into a key as note_identity(tensor). */
typedef struct {
    NoteKind kind;
    int64_t words[NOTE_KEY_WORDS];
} NoteKey;

typedef struct {
    int64_t values[NOTE_VALUE_WORDS];
    Tensor *tensors; /* some may be NULL. The note keeps them as they are at the forward call */
    int tensor_count;
} Note;

/* Under any of them, a forward call is pending until a backward call has answered it. Two different
 * ones that are pending under one key make the note ambiguous. */
typedef enum {
    NOTE_CONSUMED,   /* it goes with the last answer */
    NOTE_OF_SHAPE,   /* it lasts, and passes to copies of the carrier */
    NOTE_OF_CONTENTS /* likewise, but a call is no longer pending once the carrier is overwritten */
} NotePolicy;

int64_t note_identity(Tensor tensor);

/* The note takes effect only if the call succeeds. */
void note_leave(Call *call, Tensor carrier, const NoteKey *key, NotePolicy policy,
                const Note *note);

/* The note, valid until the call ends, or NULL. Rather than risk a wrong gradient it fails the
 * call, naming explicit_form, if the note is ambiguous or may have been dropped for lack of room.
 */
const Note *note_find(Call *call, Tensor carrier, const NoteKey *key, const char *explicit_form);

bool note_is_ambiguous(Tensor carrier, const NoteKey *key);

/* Gives a copy the lasting notes of its source, but for those that hold tensors. */
void notes_copy(Call *call, Tensor copy, Tensor source);

void notes_mark_overwritten(Tensor tensor);
void notes_mark_all_overwritten(Storage *storage);

/* A recording keeps the notes that its calls left, and each replay leaves them again. */
Status notes_keep(Recording *recording, Error *error);
void notes_renew(Call *call, const Recording *recording);
void notes_destroy(StoredNote *notes);

/* For call_end. */
void notes_end_call(Call *call);

#endif
