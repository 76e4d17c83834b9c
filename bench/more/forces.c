#include "harness.h"

enum { LISTED = 96, REACH = 3 };
/* Atoms lie near the points of a lattice, so no pair is close to it, and rounding decides nothing. */
#define CUTOFF_SQUARED 14.5f
static int side, atoms, *neighbours;
static float *positions;
static cl_mem positions_buf, neighbours_buf, forces_buf;

static int near(int coordinate) { return (coordinate + side - REACH + bench_random() % (2 * REACH + 1)) % side; }

static void setup(void)
{
    side = bench_size(4, 10, 40);
    atoms = side * side * side;
    positions = bench_alloc(4 * atoms * sizeof *positions);
    neighbours = bench_alloc(LISTED * atoms * sizeof *neighbours);
    for (int atom = 0; atom < atoms; atom++) {
        int point[3] = {atom % side, atom / side % side, atom / side / side};
        for (int axis = 0; axis < 3; axis++)
            positions[4 * atom + axis] = point[axis] + bench_uniform(-0.01f, 0.01f);
        for (int i = 0; i < LISTED; i++) {
            int other = atom;
            while (other == atom)
                for (int axis = other = 0; axis < 3; axis++)
                    other = other * side + near(point[2 - axis]);
            neighbours[i * atoms + atom] = other;
        }
    }
    positions_buf = bench_input(positions, 4 * atoms * sizeof *positions);
    neighbours_buf = bench_input(neighbours, LISTED * atoms * sizeof *neighbours);
    forces_buf = bench_output(4 * atoms * sizeof *positions);
}

static void run(void)
{
    bench_enqueue("forces", range1(atoms, 128), "iifbbb", atoms, LISTED, CUTOFF_SQUARED, positions_buf, neighbours_buf,
                  forces_buf);
}

static void verify(void)
{
    const float *got = bench_read(forces_buf);
    for (int atom = 0; atom < atoms; atom++) {
        double force[4] = {0};
        for (int i = 0; i < LISTED; i++) {
            double apart[3], squared = 0;
            for (int axis = 0; axis < 3; axis++) {
                apart[axis] = positions[4 * atom + axis] - positions[4 * neighbours[i * atoms + atom] + axis];
                squared += apart[axis] * apart[axis];
            }
            double sixth = pow(squared, -3);
            for (int axis = 0; axis < 3 && squared < CUTOFF_SQUARED; axis++)
                force[axis] += apart[axis] * sixth * (2 * sixth - 1) / squared;
        }
        for (int axis = 0; axis < 4; axis++)
            bench_expect("force", atom, got[4 * atom + axis], force[axis], 1e-3);
    }
}

const struct workload workload = {.setup = setup, .run = run, .verify = verify};
