find_package(nlohmann_json REQUIRED)
gctap_add_library(compare PUBLIC gctap_system PRIVATE gctap_samplers Boost::headers nlohmann_json::nlohmann_json)
