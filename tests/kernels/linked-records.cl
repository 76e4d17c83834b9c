struct Owner;

struct Node {
    struct Node *next;
    struct Owner *owners[1];
    int value;
};

struct Owner {
    struct Node *first;
    int value;
};

kernel void records_point_at_each_other(global int *failed) {
    struct Owner owner;
    struct Node last = { 0, { &owner }, 2 }, first = { .next = &last, .value = 1 };
    owner = (struct Owner){ &first, 3 };
    CHECK(owner.first->next->owners[0]->value == 3);
    CHECK(sizeof *first.next == sizeof(struct Node));
}
