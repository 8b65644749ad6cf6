
// Philox4x32 with 7 rounds.
HELPER Words philox(u64 seed, u64 block) {
  Words now = {(u32)block, (u32)(block >> 32), 0, 0};
  u32 key0 = (u32)seed, key1 = (u32)(seed >> 32);
  UNROLL for (int round = 0; round < 7; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const Words next = {
      high_half(now.z, 0xCD9E8D57) ^ now.y ^ key0, now.z * 0xCD9E8D57,
      high_half(now.x, 0xD2511F53) ^ now.w ^ key1, now.x * 0xD2511F53};
    now = next;
  }
  return now;
}
HELPER f32 uniform(Words words, u32 which) {
  const u32 word = which == 0 ? words.x : which == 1 ? words.y : which == 2 ? words.z : words.w;
  return (f32)(word >> 8) * (1.0f / 16777216.0f);
}
HELPER i64 wide_words(Words words) { return (i64)(((u64)words.y << 32 | words.x) >> 1); }
