find_package(EXPAT REQUIRED)
gctap_add_library(openj9 PUBLIC gctap_replay gctap_samplers PRIVATE EXPAT::EXPAT)
