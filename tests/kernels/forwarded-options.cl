// options: -Wf,-DFIRST=1 -Wf,-cl-single-precision-constant
kernel void take_effect(global int *failed) {
    CHECK(FIRST == 1 && sizeof(1.0) == 4);
}
