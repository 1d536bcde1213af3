find_package(CURL REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PROTOZERO_DIR protozero/pbf_writer.hpp REQUIRED)
gctap_add_plugin(otlp conventions.cpp http.cpp journal.cpp jvm.cpp messages.cpp otlp.cpp sender.cpp settings.cpp)
target_include_directories(otlp SYSTEM PRIVATE ${PROTOZERO_DIR})
target_link_libraries(otlp PRIVATE diagnosis CURL::libcurl ZLIB::ZLIB Threads::Threads)
# libcurl's thread that looks up a name can outlive the plugin, so libcurl must stay loaded.
target_link_options(otlp PRIVATE LINKER:-z,nodelete)
