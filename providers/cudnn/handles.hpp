// cuDNN handles, of which each serves one thread at a time.
#pragma once

#include <cudnn.h>

#include <mutex>
#include <vector>

#include "cudnn/current_context.hpp"

namespace hotplan::cudnn {

/// One for each CUDA context, since a handle takes only the streams of the context that it was made
/// in. They are kept for the process: destroying a handle synchronizes its device. None is made
/// before it is needed, since the first loads hundreds of megabytes of libraries.
class HandlePool {
 public:
  class Lease {
   public:
    Lease(HandlePool& pool, void* stream);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    cudnnHandle_t get() const { return handle_; }

   private:
    HandlePool& pool_;
    cudnnHandle_t handle_;
  };

  static HandlePool& of(ContextId context);

  /// Called while a build holds one, this spares a launch during the next build from making one.
  void keep_a_spare();

 private:
  cudnnHandle_t take();
  void give_back(cudnnHandle_t handle) noexcept;

  std::mutex mutex_;
  std::vector<cudnnHandle_t> idle_;
  std::size_t made_ = 0;
};

}  // namespace hotplan::cudnn
