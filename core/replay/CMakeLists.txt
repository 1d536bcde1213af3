find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
gctap_add_library(replay PUBLIC gctap_recording PRIVATE LibArchive::LibArchive nlohmann_json::nlohmann_json)
