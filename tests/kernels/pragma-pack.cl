#define PACKING 0x2
#define PADDED_SIZE sizeof(struct { char c; long l; })
#pragma pack(PACKING)
enum { BY_MACRO = PADDED_SIZE };
#pragma pack(push, outer, 1)
#pragma pack(push, 4)
#pragma pack(pop, outer)
enum { BY_LABEL = PADDED_SIZE };
#pragma pack(pop)
enum { NOTHING_TO_POP = PADDED_SIZE };
#pragma pack(0)
enum { RESET = PADDED_SIZE };

kernel void every_form_takes_effect(global int *failed) {
    CHECK(BY_MACRO == 10 && BY_LABEL == 10 && NOTHING_TO_POP == 10 && RESET == 16);
}
