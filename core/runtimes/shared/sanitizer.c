/* AddressSanitizer stops a program in which another library comes before its own, for fear that the other replaces
 * malloc. Ours does not. A program that has this function itself gets the same option from ASAN_OPTIONS. */
__attribute__((visibility("default"))) const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }
