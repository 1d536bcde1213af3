find_package(LibArchive REQUIRED)
gctap_add_library(replay PUBLIC gctap_recording PRIVATE LibArchive::LibArchive)
