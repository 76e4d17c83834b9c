// The native half of Transfers.java.
#include "twins.h"
#include <jni.h>

static cl_mem data;

JNIEXPORT void Java_Transfers_open(JNIEnv *env, jclass class, jint count) {
    setup();
    data = ramp(RW, count);
}

JNIEXPORT void Java_Transfers_startRead(JNIEnv *env, jclass class, jobject target) {
    start_read(data, (*env)->GetDirectBufferCapacity(env, target), (*env)->GetDirectBufferAddress(env, target), NULL);
}

JNIEXPORT void Java_Transfers_readArray(JNIEnv *env, jclass class, jintArray target) {
    size_t size = 4 * (*env)->GetArrayLength(env, target);
    void *elements = (*env)->GetPrimitiveArrayCritical(env, target, NULL);
    start_read(data, size, elements, NULL);
    OK(clFinish(queue));
    (*env)->ReleasePrimitiveArrayCritical(env, target, elements, 0);
}

JNIEXPORT void Java_Transfers_finish(JNIEnv *env, jclass class) {
    OK(clFinish(queue));
}

JNIEXPORT void Java_Transfers_close(JNIEnv *env, jclass class) {
    done();
}
