#pragma once

#include <string_view>

namespace gctap::jvmti {

/// The framework or library that a method belongs to by its package; "" if it is none that is widely used. Nothing in a
/// class says whether it is the user's own.
inline const char* library_of(std::string_view function) {
    // Tomcat compiles the user's pages into this package.
    if (function.starts_with("org.apache.jsp.")) return "";
    // clang-format off
    constexpr const char* packages[] = {
        "akka", "ch.qos.logback", "clojure.core", "clojure.lang", "com.amazonaws", "com.fasterxml.jackson",
        "com.github.benmanes.caffeine", "com.google.common", "com.google.gson", "com.google.inject",
        "com.google.protobuf", "com.mongodb", "com.mysql", "com.zaxxer.hikari", "groovy", "io.grpc", "io.micrometer",
        "io.micronaut", "io.netty", "io.opentelemetry", "io.quarkus", "io.reactivex", "io.undertow", "io.vertx",
        "jakarta", "javax", "kotlin", "kotlinx", "net.bytebuddy", "okhttp3", "okio", "oracle.jdbc",
        "org.apache.catalina", "org.apache.coyote", "org.apache.jasper", "org.apache.tomcat", "org.apache",
        "org.codehaus", "org.eclipse", "org.glassfish", "org.h2", "org.hibernate", "org.jboss", "org.junit",
        "org.postgresql", "org.slf4j", "org.springframework", "play", "reactor", "redis.clients", "scala",
        "software.amazon"};
    // clang-format on
    for (const char* package : packages) {
        const std::string_view name = package;
        if (function.size() > name.size() && function[name.size()] == '.' && function.starts_with(name)) return package;
    }
    return "";
}

}  // namespace gctap::jvmti
