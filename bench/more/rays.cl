#pragma OPENCL FP_CONTRACT OFF

typedef struct { float x, y, z, radius; } sphere;

float hit(sphere s, float3 direction)
{
    float along = s.x * direction.x + s.y * direction.y + s.z * direction.z;
    float gap = along * along - (s.x * s.x + s.y * s.y + s.z * s.z) + s.radius * s.radius;
    if (gap < 0.0f)
        return INFINITY;
    return along - sqrt(gap);
}

/* The distance from the origin to the nearest sphere, along a ray for each pixel. */
__kernel void rays(int size, int count, __global const sphere *spheres, __global float *distances)
{
    int px = get_global_id(0), py = get_global_id(1);
    float3 direction = (float3)((float)px / size - 0.5f, (float)py / size - 0.5f, 1.0f);
    direction /= sqrt(direction.x * direction.x + direction.y * direction.y + 1.0f);
    float nearest = 100.0f;
    for (int i = 0; i < count; i++) {
        float distance = hit(spheres[i], direction);
        if (distance > 0.0f && distance < nearest)
            nearest = distance;
    }
    distances[py * size + px] = nearest;
}
