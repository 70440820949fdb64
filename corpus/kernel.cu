// A CUDA kernel that needs libdevice, and no headers.
extern "C" __attribute__((device)) float __nv_sinf(float), __nv_powf(float, float);

extern "C" __attribute__((global)) void wave(float *out, const float *in, int count) {
  __attribute__((shared)) float tile[256];
  int lane = __nvvm_read_ptx_sreg_tid_x();
  int index = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + lane;
  tile[lane] = index < count ? __nv_sinf(in[index]) : 0;
  __syncthreads();
  if (index < count)
    out[index] = -__nv_powf(tile[lane > 0 ? lane - 1 : 0], tile[lane]);
}
