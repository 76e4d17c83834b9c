#define ROTR(x, n) rotate((x), 32u - (n))

/* SHA-256's compression function on one block for each work-item, with the caller's round constants. */
__kernel void hash(__constant uint *rounds, __global const uint *seeds, __global uint *digests)
{
    int gid = get_global_id(0);
    uint w[64], s[8];
    for (int i = 0; i < 16; i++)
        w[i] = seeds[gid] * (2 * i + 1) + i;
    for (int i = 16; i < 64; i++)
        w[i] = w[i - 16] + (ROTR(w[i - 15], 7) ^ ROTR(w[i - 15], 18) ^ w[i - 15] >> 3)
             + w[i - 7] + (ROTR(w[i - 2], 17) ^ ROTR(w[i - 2], 19) ^ w[i - 2] >> 10);
    for (int i = 0; i < 8; i++)
        s[i] = rounds[i];

    for (int i = 0; i < 64; i++) {
        uint first = s[7] + (ROTR(s[4], 6) ^ ROTR(s[4], 11) ^ ROTR(s[4], 25)) + bitselect(s[6], s[5], s[4])
                   + rounds[i] + w[i];
        uint second = (ROTR(s[0], 2) ^ ROTR(s[0], 13) ^ ROTR(s[0], 22)) + bitselect(s[0], s[1], s[0] ^ s[2]);
        for (int k = 7; k > 0; k--)
            s[k] = s[k - 1];
        s[4] += first;
        s[0] = first + second;
    }
    digests[gid] = s[0] ^ s[1] ^ s[2] ^ s[3] ^ s[4] ^ s[5] ^ s[6] ^ s[7];
}
