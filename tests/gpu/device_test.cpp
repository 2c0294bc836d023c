// Which memory and which device a call may use.
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <chrono>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "support/fixture.hpp"

namespace hotplan::gpu_support {
namespace {

using Device = GpuTest;

int current_device() {
  int index = -1;
  cuda::check(cudaGetDevice(&index), "cudaGetDevice");
  return index;
}

TEST_F(Device, BothProvidersLoad) {
  for (const std::string name : {"cuda", "cublaslt"}) {
    const auto providers = context().providers();
    const auto provider = std::ranges::find(providers, name, &ProviderInfo::name);
    ASSERT_NE(provider, providers.end()) << name;
    EXPECT_EQ(provider->skipped, "") << name;
  }
  EXPECT_EQ(Context().device().name, "cuda:0");
}

TEST_F(Device, AMissingGpuIsAnError) {
  const std::string name = "cuda:" + std::to_string(gpu_count());
  EXPECT_EQ(error_of([&] { Context({.device = name}); }), ErrorCode::device_unavailable);
}

TEST_F(Device, AGpuRefusesHostMemoryAndWritesNothing) {
  int coherent = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&coherent, cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0),
            cudaSuccess);
  if (coherent != 0) GTEST_SKIP() << "this GPU reaches all host memory";
  const DeviceArray<float> ones(64, 1);
  const DeviceArray<float> out(64, 7);
  std::vector<float> host(64, 7);
  for (const auto operand : {&GemmArgs::a, &GemmArgs::b, &GemmArgs::c, &GemmArgs::out}) {
    GemmArgs args{.a = ones.view({8, 8}), .b = ones.view({8, 8}), .out = out.view({8, 8})};
    args.*operand = Tensor(host.data(), {8, 8});
    args.beta = args.c ? 1 : 0;
    EXPECT_EQ(error_of([&] { gemm(context(), args); }), ErrorCode::invalid_argument);
  }
  EXPECT_TRUE(all_are(out.read(), 7));
  EXPECT_TRUE(all_are(host, 7));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(Device, TheCpuRefusesDeviceMemoryAndWritesNothing) {
  Context cpu({.device = "cpu"});
  const DeviceArray<float> device(64, 7);
  const std::vector<float> ones(64, 1);
  std::vector<float> out(64, 7);
  for (const auto operand : {&GemmArgs::a, &GemmArgs::b, &GemmArgs::out}) {
    GemmArgs args{.a = Tensor(ones.data(), {8, 8}),
                  .b = Tensor(ones.data(), {8, 8}),
                  .out = Tensor(out.data(), {8, 8})};
    args.*operand = device.view({8, 8});
    EXPECT_EQ(error_of([&] { gemm(cpu, args); }), ErrorCode::invalid_argument);
  }
  EXPECT_TRUE(all_are(out, 7));
  EXPECT_TRUE(all_are(device.read(), 7));
}

TEST_F(Device, PinnedAndManagedMemoryServeBoth) {
  void* memory = nullptr;
  ASSERT_EQ(cudaMallocHost(&memory, 64 * sizeof(float)), cudaSuccess);
  const std::shared_ptr<float> pinned(static_cast<float*>(memory), cudaFreeHost);
  ASSERT_EQ(cudaMallocManaged(&memory, 64 * sizeof(float)), cudaSuccess);
  const std::shared_ptr<float> managed(static_cast<float*>(memory), cudaFree);
  std::fill_n(pinned.get(), 64, 1.0F);
  const Tensor ones(pinned.get(), {8, 8});
  for (Context user : {context(), Context({.device = "cpu"})}) {
    std::fill_n(managed.get(), 64, kNan);
    gemm(user, {.a = ones, .b = ones, .out = Tensor(managed.get(), {8, 8})});
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_TRUE(all_are({managed.get(), managed.get() + 64}, 8));
  }
}

TEST_F(Device, AThreadThatNeverUsedCudaMayCallOnEveryDefaultStream) {
  UniformGemm product(16, 64, 8192);
  for (cudaStream_t target : {cudaStream_t{}, cudaStreamLegacy, cudaStreamPerThread}) {
    product.out.fill(kNan);
    std::async(std::launch::async, [&] {
      gemm(context(), product.args(), {.stream = target});
      EXPECT_EQ(current_device(), 0);
      EXPECT_EQ(cudaStreamSynchronize(target), cudaSuccess);
    }).get();
    EXPECT_TRUE(all_are(product.out.read(), 8192));
  }
}

TEST_F(Device, PlansFromTheWorkerRunInTheCallersOwnCudaContext) {
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  using Create = CUresult (*)(CUcontext*, unsigned, CUdevice);
  const auto create = reinterpret_cast<Create>(dlsym(driver, "cuCtxCreate_v2"));
  const auto destroy = reinterpret_cast<PFN_cuCtxDestroy_v4000>(dlsym(driver, "cuCtxDestroy_v2"));
  CUcontext made = nullptr;
  ASSERT_EQ(create(&made, 0, 0), CUDA_SUCCESS);
  const std::shared_ptr<CUctx_st> own(made, destroy);
  const cuda::PrivateStream own_stream;
  const CallOptions options{.stream = own_stream.get()};
  Context guest({.device = "cuda", .refine_after = std::chrono::milliseconds(1)});
  for (const char* line :
       {"attention dtype=f16 heads=8 s_q=512 s_kv=512 d_qk=120",  // cuDNN takes it over.
        "attention dtype=bf16 heads=8 s_q=2048 s_kv=2048 d_qk=128",
        "gemm dtype=f16 m=33 n=64 k=4096", "contract dtype=f16 spec=akb,kn->bna extent=96"}) {
    Sample sample(guest, Envelope(line));
    for (int round = 0; round < 4; ++round) {
      for (int call = 0; call < 500; ++call) sample.run(guest, options);
      guest.wait();
    }
    EXPECT_EQ(sample.check(guest, options).failure, "") << line;
  }
  if (kHaveCudnn) {
    EXPECT_GT(guest.stats().refinements, 0U);
  }
}

TEST_F(Device, ASecondGpuLeavesTheCurrentOneAndRefusesItsMemory) {
  if (gpu_count() < 2) GTEST_SKIP() << "needs two GPUs";
  Context second({.device = "cuda:1"});
  EXPECT_TRUE(solves(second, "gemm dtype=f16 m=33 n=64 k=4096", {}));
  EXPECT_EQ(current_device(), 0);
  const UniformGemm on_first(8, 8, 8);
  EXPECT_EQ(error_of([&] { gemm(second, on_first.args()); }), ErrorCode::invalid_argument);
  EXPECT_EQ(current_device(), 0);
}

}  // namespace
}  // namespace hotplan::gpu_support
