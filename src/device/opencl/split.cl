/* One level of k-means on many parts at once. Only speed depends on how good the centres are. */

#define SAMPLE_GROUPS ((MAX_FANOUT * SAMPLE_PER_CENTRE + GROUP - 1) / GROUP)

static inline struct part part_of_tile(global const struct part *parts, uint count, uint tile)
{
    uint low = 0, high = count - 1;
    while (low < high) {
        uint middle = high - (high - low) / 2;
        if (parts[middle].first_tile <= tile)
            low = middle;
        else
            high = middle - 1;
    }
    return parts[low];
}

static inline uint sample_size(struct part part)
{
    return min(part.fanout * SAMPLE_PER_CENTRE, part.count);
}

static inline uint sampled_place(struct part part, uint member)
{
    return part.first + sample_member(part.count, sample_size(part), member, 2);
}

/* Labels the rows of the parts and counts each child's; or, in training, labels only each part's
 * sample, and keeps those labels at its first places. */
WHOLE_GROUP kernel void label_rows(struct block_params block, global const uint *values,
                                   global const uint *order, global const ulong *origin,
                                   global const struct part *parts, uint part_count, uint training,
                                   global const float *centres, global uchar *labels,
                                   global uint *counts)
{
    local uint own_counts[MAX_FANOUT];
    uint group = get_group_id(0);
    struct part part =
        training ? parts[group / SAMPLE_GROUPS] : part_of_tile(parts, part_count, group);
    uint index =
        (training ? group % SAMPLE_GROUPS : group - part.first_tile) * GROUP + get_local_id(0);
    if (training && index - get_local_id(0) >= sample_size(part))
        return;
    for (uint c = get_local_id(0); c < part.fanout; c += GROUP)
        own_counts[c] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (index < (training ? sample_size(part) : part.count)) {
        uint place = training ? sampled_place(part, index) : part.first + index, label = 0;
        float squares[MAX_FANOUT], least = INFINITY;
        float length =
            measure(block, row_at(block, values, order[place]), origin, centres + part.first_child,
                    block.child_stride, part.centres, squares);
#pragma unroll
        for (uint c = 0; c < MAX_FANOUT; c++) {
            if (c < part.centres && squares[c] < least) {
                least = squares[c];
                label = c;
            }
        }
        label = child_of(part, label, length);
        labels[part.first + index] = label;
        atomic_inc(&own_counts[label]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint c = get_local_id(0); !training && c < part.fanout; c += GROUP)
        atomic_add(&counts[part.first_child + c], own_counts[c]);
}

/* A work-group for each part. The first centres are rows; later ones are the means of the sampled
 * rows that have their label. */
WHOLE_GROUP kernel void place_centres(struct block_params block, global const uint *values,
                                      global const uint *order, global const ulong *origin,
                                      global const struct part *parts, uint seeding,
                                      global const uchar *labels, global float *centres)
{
    struct part part = parts[get_group_id(0)];
    for (uint i = get_local_id(0); i < part.fanout * block.columns; i += GROUP) {
        uint child = i / block.columns, column = i % block.columns, count = 0;
        float sum = 0;
        for (uint member = 0; member < (seeding ? 1 : sample_size(part)); member++) {
            if (!seeding && labels[part.first + member] != child)
                continue;
            uint place = seeding ? part.first + sample_member(part.count, part.fanout, child, 1)
                                 : sampled_place(part, member);
            sum +=
                offset_of(row_at(block, values, order[place]), origin, column, block.map_exponent);
            count++;
        }
        if (count > 0)
            centres[(size_t)column * block.child_stride + part.first_child + child] = sum / count;
    }
}

/* `starts` has each child's next free place. */
WHOLE_GROUP kernel void move_rows(global const struct part *parts, uint part_count,
                                  global const uchar *labels, global uint *starts,
                                  global const uint *copy, global uint *order)
{
    local uint next[MAX_FANOUT];
    struct part part = part_of_tile(parts, part_count, get_group_id(0));
    uint index = (get_group_id(0) - part.first_tile) * GROUP + get_local_id(0);
    for (uint c = get_local_id(0); c < part.fanout; c += GROUP)
        next[c] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint label = 0, rank = 0;
    if (index < part.count) {
        label = labels[part.first + index];
        rank = atomic_inc(&next[label]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint c = get_local_id(0); c < part.fanout; c += GROUP)
        next[c] = atomic_add(&starts[part.first_child + c], next[c]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (index < part.count)
        order[next[label] + rank] = copy[part.first + index];
}
