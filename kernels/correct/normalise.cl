// Scales vectors to length 1, and gives their new lengths.
kernel void normalise(global float3 *points, global float *lengths) {
    size_t i = get_global_id(0);
    points[i] = normalize(points[i]);
    lengths[i] = length(points[i]);
}
