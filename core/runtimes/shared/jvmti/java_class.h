#pragma once

#include <jni.h>

namespace gctap::jvmti {

/// One of the JDK's classes, by a local reference. Whatever is missing or fails gives null, and leaves no exception.
class JavaClass {
public:
    JavaClass(JNIEnv* jni, const char* name) : jni_(jni), type_(cleared(jni->FindClass(name))) {}
    JavaClass(const JavaClass&) = delete;
    ~JavaClass() { jni_->DeleteLocalRef(type_); }

    jclass get() const { return type_; }

    jfieldID field(const char* name, const char* type) const { return find(&JNIEnv::GetFieldID, name, type); }
    jmethodID method(const char* name, const char* type) const { return find(&JNIEnv::GetMethodID, name, type); }
    jfieldID static_field(const char* name, const char* type) const {
        return find(&JNIEnv::GetStaticFieldID, name, type);
    }
    jmethodID static_method(const char* name, const char* type) const {
        return find(&JNIEnv::GetStaticMethodID, name, type);
    }

    jobject call_static(const char* name, const char* type, auto... arguments) const {
        jmethodID found = static_method(name, type);
        return found != nullptr ? cleared(jni_->CallStaticObjectMethod(type_, found, arguments...)) : nullptr;
    }

private:
    template <class Result>
    Result cleared(Result result) const {
        jni_->ExceptionClear();
        return result;
    }

    template <class Id>
    Id find(Id (JNIEnv::*look_up)(jclass, const char*, const char*), const char* name, const char* type) const {
        return type_ != nullptr ? cleared((jni_->*look_up)(type_, name, type)) : nullptr;
    }

    JNIEnv* jni_;
    jclass type_;
};

}  // namespace gctap::jvmti
