// Which SM each block of a cluster runs on. Clusters stay for different times, so that
// later ones are made of other SMs.
template <int BLOCKS>
__global__ void __cluster_dims__(BLOCKS) whereabouts(int* sms) {
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sms[blockIdx.x]));
  __nanosleep(1000 * (1 + blockIdx.x / BLOCKS * 7 % 5));
}
