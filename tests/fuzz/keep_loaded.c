/* Stands in for dlclose(), as a fuzzer reads a plugin's counters after the plugin is closed. */
int __wrap_dlclose(void* library) {
    (void)library;
    return 0;
}
