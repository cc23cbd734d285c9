/* Hopper's transaction barriers and bulk tensor copies. */
#pragma once

struct __align__(64) tensor_map {
    char opaque[128];
};

INLINE void barrier_init(uint barrier, uint arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

/* Makes initialised barriers visible to the copy engine and to the cluster. */
INLINE void barriers_publish()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

INLINE void barrier_wait(uint barrier, uint phase)
{
    asm volatile("{\n"
                 ".reg .pred done;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra again;\n"
                 "}" ::"r"(barrier), "r"(phase) : "memory");
}

INLINE void barrier_arrive(uint barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* At the same barrier in that group of the cluster. */
INLINE void barrier_arrive_in(uint barrier, uint rank)
{
    asm volatile("{\n"
                 ".reg .b32 remote;\n"
                 "mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote];\n"
                 "}" ::"r"(barrier), "r"(rank) : "memory");
}

/* Arrives, and holds the phase open until copies have brought that many bytes. */
INLINE void barrier_expect(uint barrier, uint bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

INLINE void cluster_sync()
{
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

INLINE void map_prefetch(const tensor_map *map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

INLINE void box_load(uint to, const tensor_map *map, uint row, uint column, uint barrier)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];" ::"r"(to), "l"(map), "r"(column), "r"(row),
                 "r"(barrier) : "memory");
}

/* To the same place, and barrier, in each group of the cluster that `ranks` has a bit for. */
INLINE void box_broadcast(uint to, const tensor_map *map, uint row, uint column, uint barrier,
                          unsigned short ranks)
{
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to), "l"(map),
                 "r"(column), "r"(row), "r"(barrier), "h"(ranks) : "memory");
}

/* Each thread that wrote the box calls this first, before the barrier that the storer waits at. */
INLINE void box_written()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

INLINE void box_store(const tensor_map *map, uint row, uint column, uint from)
{
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 ::"l"(map), "r"(column), "r"(row), "r"(from) : "memory");
}

INLINE void stores_commit()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/* Until all but this thread's last PENDING commits have read their shared memory. */
template <int PENDING> INLINE void stores_wait()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

/* A place in a ring of STAGES buffers, each with a barrier for "full" and one for "empty". */
struct ring {
    uint barriers;
    uint stage = 0, phase = 0;

    __device__ uint full() const
    {
        return barriers + 8 * stage;
    }

    __device__ uint empty() const
    {
        return barriers + 8 * (STAGES + stage);
    }

    __device__ void advance()
    {
        if (++stage == STAGES) {
            stage = 0;
            phase ^= 1;
        }
    }
};

INLINE void ring_init(uint barriers, uint readers)
{
    for (uint stage = 0; stage < STAGES; stage++) {
        barrier_init(ring{barriers, stage}.full(), 1);
        barrier_init(ring{barriers, stage}.empty(), readers);
    }
    barriers_publish();
}
