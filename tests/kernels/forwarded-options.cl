// options: -Wf,-DFIRST=1,-cl-single-precision-constant -Wp,-DSECOND=2
kernel void take_effect(global int *failed) {
    CHECK(FIRST == 1 && SECOND == 2 && sizeof(1.0) == 4);
}
