target_sources(gctap_replay PRIVATE pause.cpp stanzas.cpp verbose_log.cpp)
