#include "heap_walk.h"

enum { FIRST_CAPACITY = 1 << 16 };

/* There are two slots for each entry. */
static uint32_t* slot_of(const object_table* table, const py_object* object) {
    const uint64_t mask = 2 * (uint64_t)table->capacity - 1;
    for (uint64_t place = (uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> 30;; place++) {
        uint32_t* slot = &table->slots[place & mask];
        if (*slot == 0 || table->entries[*slot - 1].object == object) return slot;
    }
}

static int grow(object_table* table) {
    if (table->capacity >= UINT32_C(1) << 31) return 0;
    const size_t before = table->capacity;
    const size_t capacity = before == 0 ? FIRST_CAPACITY : 2 * before;
    uint32_t* slots = probe_map(2 * capacity * sizeof *slots);
    if (slots == NULL) return 0;
    table_entry* entries =
        before == 0 ? probe_map(capacity * sizeof *entries)
                    : mremap(table->entries, before * sizeof *entries, capacity * sizeof *entries, MREMAP_MAYMOVE);
    if (entries == NULL || entries == MAP_FAILED) {
        munmap(slots, 2 * capacity * sizeof *slots);
        return 0;
    }
    if (before > 0) munmap(table->slots, 2 * before * sizeof *slots);
    *table = (object_table){entries, slots, table->count, (uint32_t)capacity, 0};
    for (uint32_t i = 0; i < table->count; i++) *slot_of(table, entries[i].object) = i + 1;
    return 1;
}

uint32_t table_number(object_table* table, py_object* object) {
    if (table->count == table->capacity && (table->is_full || !grow(table))) {
        table->is_full = 1;
        return 0;
    }
    uint32_t* slot = slot_of(table, object);
    if (*slot == 0) {
        table->entries[table->count] = (table_entry){object, 0, ROLE_NONE};
        *slot = ++table->count;
    }
    return *slot - 1;
}

void table_free(object_table* table) {
    if (table->capacity == 0) return;
    munmap(table->entries, table->capacity * sizeof *table->entries);
    munmap(table->slots, 2 * (size_t)table->capacity * sizeof *table->slots);
}
