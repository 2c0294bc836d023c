#pragma once

namespace hotplan::cudnn {

/// Of a CUDA context. Unlike its address, it is never used again.
using ContextId = unsigned long long;

ContextId current_context();

}  // namespace hotplan::cudnn
