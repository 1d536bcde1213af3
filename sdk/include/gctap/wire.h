/* An event as bytes, as it crosses the ring and as a recording keeps it.
 *
 *   event   = signed(time_ns) record
 *   record  = varint(present) value...       one value for each bit that is set, lowest first
 *   value   = signed                         integers, durations, flags and enums
 *           | 8 bytes                        a double, little-endian
 *           | varint(length) bytes           text
 *           | varint(count) element...       a list
 *   element = varint(length) record
 *
 * varint is LEB128, and signed is a zigzag varint. As fields are only appended, a reader takes those that it knows
 * and skips the rest of the record. */
#ifndef GCTAP_WIRE_H
#define GCTAP_WIRE_H

#include <string.h>

#include "schema.h"

/* Counts bytes, and stores those that fit. */
typedef struct gctap_wire {
    unsigned char* data;
    size_t capacity;
    size_t size;
} gctap_wire;

static inline void gctap_wire_byte(gctap_wire* wire, uint64_t byte) {
    if (wire->size < wire->capacity) wire->data[wire->size] = (unsigned char)byte;
    wire->size++;
}

static inline void gctap_wire_varint(gctap_wire* wire, uint64_t value) {
    for (; value >= 0x80; value >>= 7) gctap_wire_byte(wire, value | 0x80U);
    gctap_wire_byte(wire, value);
}

static inline void gctap_wire_signed(gctap_wire* wire, int64_t value) {
    gctap_wire_varint(wire, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static inline void gctap_wire_text(gctap_wire* wire, const char* text) {
    const size_t length = text != NULL ? strlen(text) : 0;
    gctap_wire_varint(wire, length);
    if (length > 0 && wire->size + length <= wire->capacity) memcpy(wire->data + wire->size, text, length);
    wire->size += length;
}

/* NOLINTNEXTLINE(misc-no-recursion): lists nest as deep as events.h declares, which is twice. */
static inline void gctap_wire_record(gctap_wire* wire, const gctap_schema* schema, const void* record) {
    const uint64_t* slots = (const uint64_t*)(const void*)((const char*)record + schema->present_offset);
    gctap_wire_varint(wire, slots[0]);
    for (const gctap_field* field = schema->fields; field < schema->fields + schema->count; field++) {
        const void* value = slots + field->slot;
        if (!gctap_has(slots, value)) continue;
        if (field->kind == GCTAP_KIND_TEXT) {
            gctap_wire_text(wire, *(const char* const*)value);
        } else if (field->kind == GCTAP_KIND_LIST) {
            const gctap_list* list = (const gctap_list*)value;
            gctap_wire_varint(wire, list->count);
            for (uint32_t index = 0; index < list->count; index++) {
                gctap_wire measure = {NULL, 0, 0};
                gctap_wire_record(&measure, field->element(), gctap_list_at(list, index));
                gctap_wire_varint(wire, measure.size);
                if (wire->size + measure.size > wire->capacity) {
                    wire->size += measure.size;
                } else {
                    gctap_wire_record(wire, field->element(), gctap_list_at(list, index));
                }
            }
        } else if (field->kind == GCTAP_KIND_REAL) {
            uint64_t bits;
            memcpy(&bits, value, sizeof bits);
            for (unsigned shift = 0; shift < 64; shift += 8) gctap_wire_byte(wire, bits >> shift);
        } else {
            gctap_wire_signed(wire, *(const int64_t*)value);
        }
    }
}

/* Returns the event's length in bytes. The bytes in `out` are whole only if that is at most `capacity`. */
static inline size_t gctap_encode(const gctap_event* event, void* out, size_t capacity) {
    gctap_wire wire = {(unsigned char*)out, capacity, 0};
    const gctap_schema* schema = gctap_schema_of(event->hook);
    gctap_wire_signed(&wire, event->time_ns);
    if (schema != NULL) gctap_wire_record(&wire, schema, event);
    return wire.size;
}

#endif
