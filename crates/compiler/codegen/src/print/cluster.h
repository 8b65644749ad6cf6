
// A mailbox counts the bytes that arrive. Unlike a barrier of the cluster, it waits for no write to global memory.
#if __CUDA_ARCH__
HELPER u32 own_address(const void *place) { return (u32)__cvta_generic_to_shared(place); }
HELPER u32 address_in(u32 rank, const void *place) {
  u32 theirs;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(theirs) : "r"(own_address(place)), "r"(rank));
  return theirs;
}
HELPER void open_mailbox(u64 *box) {
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(own_address(box)));
}
HELPER void announce_opening() { asm volatile("fence.mbarrier_init.release.cluster;\nbarrier.cluster.arrive.relaxed;"); }
HELPER void await_opening() { asm volatile("barrier.cluster.wait;" ::: "memory"); }
#define SEND(bits, kind, word) \
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes." bits " [%0], %1, [%2];" \
    :: "r"(address_in(rank, place)), kind(word), "r"(address_in(rank, box)) : "memory")
template <class T, class Value> HELPER void send(u64 *box, u32 rank, T *place, Value value) {
  const union { T value; u32 narrow; u64 wide; } both = {(T)value};
  if (sizeof(T) == 4) SEND("b32", "r", both.narrow); else SEND("b64", "l", both.wide);
}
HELPER void receive(u64 *box, u32 bytes) {
  if (threadIdx.x == 0)
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" :: "r"(own_address(box)), "r"(bytes) : "memory");
  for (u32 has_all = 0; !has_all;)
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
      : "=r"(has_all) : "r"(own_address(box)) : "memory");
}
#endif
