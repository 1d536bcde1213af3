find_package(EXPAT REQUIRED)
gctap_add_library(openj9 PUBLIC gctap_replay PRIVATE EXPAT::EXPAT)
