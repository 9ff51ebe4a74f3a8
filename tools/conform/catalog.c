#include "catalog.h"

#include <stdio.h>

enum {
    INTEGER_TYPES = TYPE_UINT64 + 1,
    NUMERIC_TYPES = TYPE_BFLOAT16 + 1,
    LAYOUTS = 2
};

/* FNV-1a */
static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325u;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3u;
    return hash;
}

CaseKey catalog_key(const Operator *op, PolyopDataType dtype, PolyopLayout layout, int index)
{
    CaseKey key = {.op = op, .dtype = dtype, .layout = layout, .index = index};
    snprintf(key.id, sizeof key.id, "%s/%s/%s/%d", op->name, dtype_tag(dtype),
             layout == LAYOUT_CHANNELS_LAST ? "last" : "first", index);
    return key;
}

/* Shifted by operator, so that operators with one table do not all leave out the same cases. */
static bool type_is_in_cut(const CaseKey *key, Cut cut)
{
    static const PolyopDataType others[] = {TYPE_FLOAT16, TYPE_BFLOAT16, TYPE_FLOAT64};
    int shift = (int)(hash_text(key->op->name) % 12), turn = key->index + shift;
    if (!dtype_is_floating(key->dtype))
        return (cut <= CUT_PAIRED || (cut == CUT_NARROW && dtype_bytes(key->dtype) < 4)) &&
               key->op->flags & INTEGERS_TOO && key->index % INTEGER_TYPES == (int)key->dtype;
    if (cut == CUT_PAIRED)
        return key->dtype == TYPE_FLOAT32 || key->dtype == others[turn % LENGTH(others)];
    if (cut == CUT_THIN)
        return key->dtype == (turn % 4 ? TYPE_FLOAT32 : others[shift % LENGTH(others)]);
    return cut == CUT_FULL || key->dtype == (cut == CUT_SINGLE ? TYPE_FLOAT32 : TYPE_FLOAT16);
}

static bool layout_is_in_cut(const CaseKey *key, Cut cut)
{
    if (!(key->op->flags & BOTH_LAYOUTS))
        return (int)key->layout == key->index % LAYOUTS;
    uint64_t turn = hash_text(key->op->name) / 12 + (uint64_t)key->index;
    return cut <= CUT_PAIRED || key->layout == turn % LAYOUTS;
}

bool catalog_next(const Operator *op, Cut cut, int *position, CaseKey *key)
{
    while (*position < NUMERIC_TYPES * LAYOUTS * op->case_count) {
        int index = *position % op->case_count, rest = *position / op->case_count;
        ++*position;
        *key = catalog_key(op, (PolyopDataType)(rest / LAYOUTS), (PolyopLayout)(rest % LAYOUTS),
                           index);
        if (type_is_in_cut(key, cut) && layout_is_in_cut(key, cut))
            return true;
    }
    return false;
}

CatalogVersion catalog_version(void)
{
    uint64_t hash = 0;
    for (const Family *const *family = catalog_families; *family; family++) {
        for (int i = 0; i < (*family)->operator_count; i++) {
            const Operator *op = &(*family)->operators[i];
            char text[128];
            snprintf(text, sizeof text, "%s %d %u", op->name, op->case_count, op->flags);
            hash ^= hash_text(text);
        }
    }
    CatalogVersion version;
    snprintf(version.text, sizeof version.text, "%d.%d.%d+%08x", POLYOP_VERSION_MAJOR,
             POLYOP_VERSION_MINOR, POLYOP_VERSION_PATCH, (unsigned)(uint32_t)(hash ^ hash >> 32));
    return version;
}

static uint64_t bytes_in_use(Case *c)
{
    PolyopMemoryStats stats = {.struct_size = sizeof stats};
    if (c->device)
        case_call(c, polyop_memory_stats(c->device, &stats));
    return stats.bytes_in_use;
}

Outcome catalog_run(const CaseKey *key, uint64_t seed, PolyopDevice *device)
{
    Case c = {.id = key->id,
              .index = key->index,
              .variant = key->op->variant,
              .dtype = key->dtype,
              .layout = key->layout,
              .device = device,
              .random_state = hash_text(key->id) ^ seed};
    case_call(&c, polyop_scope_begin());
    if (c.outcome.verdict != VERDICT_PASS)
        return c.outcome;
    uint64_t bytes_before = bytes_in_use(&c);
    key->op->run(&c);
    case_call(&c, polyop_scope_end());
    arena_release(&c.arena, NULL);
    if (bytes_in_use(&c) != bytes_before) {
        if (c.outcome.verdict == VERDICT_UNSUPPORTED)
            c.outcome.verdict = VERDICT_PASS; /* a refusal must not leak either */
        case_fail(&c, "device memory leaked");
    }
    if (c.outcome.checks == 0)
        case_fail(&c, "the case checked nothing");
    return c.outcome;
}
