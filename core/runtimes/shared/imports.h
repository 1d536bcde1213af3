/* Puts a function of ours between a library and one that it calls. Other tools do the same to the same libraries, so a
 * wrapper calls whoever was there before it, and page protections stay as they were found. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* All zero is a function that is not wrapped. */
typedef struct wrapping {
    void* next; /* what the wrapper must call; it stays valid after unwrap() */
    void* wrapper;
    struct {
        void** place; /* null if this entry is free */
        void* found;
    } slots[4];
} wrapping;

/* The function that a wrapper must call, with the type of `function`. */
#define WRAPPED(state, function) ((__typeof__(function)*)(state).next)

/* Makes the loaded library that holds the address `inside` call `wrapper` where it calls the function `name`. Unlike an
 * exported function of that name, this touches no other library, and no program that lacks this one. Returns 0 if the
 * library binds the name in a way that cannot be changed. It does nothing if the wrapper is still in place. */
int wrap_import(wrapping* state, const void* inside, const char* name, void* wrapper);

/* The function that such a call reaches now; null if the library does not import the name. */
void* imported_function(const void* inside, const char* name);

/* Like wrap_import(), for one entry of a table of functions. */
int wrap_pointer(wrapping* state, void** place, void* wrapper);

/* Puts back what was there. Where another tool has wrapped our wrapper since, that stays, as the tool calls it. */
void unwrap(wrapping* state);

#ifdef __cplusplus
}
#endif
