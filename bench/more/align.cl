/* One anti-diagonal of a global sequence alignment. The table has a row and a column of gap costs round it. */
__kernel void diagonal(int length, int number, int cells, int gap, __global const uchar *first,
                       __global const uchar *second, __global int *scores)
{
    int cell = get_global_id(0);
    if (cell >= cells)
        return;
    int row = max(1, number - length) + cell, column = number - row, pitch = length + 1;
    int at = row * pitch + column;
    int matched = scores[at - pitch - 1] + (first[row - 1] == second[column - 1] ? 2 : -1);
    scores[at] = max(matched, max(scores[at - pitch], scores[at - 1]) - gap);
}
