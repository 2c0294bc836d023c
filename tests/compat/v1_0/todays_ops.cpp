// Today's inline functions, in one program with the client that was built against release 1.0's.
#include <hotplan/hotplan.hpp>

#include <tuple>

namespace hotplan::test {

[[gnu::used]] const std::tuple kTodaysOps{&gemm,       &contract, &copy,      &attention,
                                          &layer_norm, &rms_norm, &batch_norm};

}  // namespace hotplan::test
