#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the loaded library that holds the address `inside` call `replacement` where it calls the function `name`.
 * Unlike an exported function of that name, this touches no other library, and no program that lacks this one.
 * Returns 0 if the library binds the name in a way that cannot be changed. */
int redirect_import(const void* inside, const char* name, void* replacement);

#ifdef __cplusplus
}
#endif
