gctap_add_library(output PUBLIC gctap_system PRIVATE Threads::Threads)
