/* The Lennard-Jones force on each atom, from those on its list of neighbours that lie inside the cut-off. */
__kernel void forces(int atoms, int listed, float cutoff_squared, __global const float4 *positions,
                     __global const int *neighbours, __global float4 *forces)
{
    int atom = get_global_id(0);
    if (atom >= atoms)
        return;
    float4 own = positions[atom], force = 0.0f;
    for (int i = 0; i < listed; i++) {
        float4 apart = own - positions[neighbours[i * atoms + atom]];
        float squared = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z;
        if (squared < cutoff_squared) {
            float inverse = 1.0f / squared, sixth = inverse * inverse * inverse;
            force += apart * (inverse * sixth * (2.0f * sixth - 1.0f));
        }
    }
    forces[atom] = force;
}
