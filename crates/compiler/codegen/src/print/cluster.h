
#if __CUDA_ARCH__
template <class T> HELPER T *in_block(u32 rank, T *own) {
  T *theirs;
  asm("mapa.u64 %0, %1, %2;" : "=l"(theirs) : "l"(own), "r"(rank));
  return theirs;
}
HELPER void cluster_barrier() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }
HELPER void cluster_starting() { asm volatile("barrier.cluster.arrive.relaxed;"); }
HELPER void cluster_started() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
#endif
