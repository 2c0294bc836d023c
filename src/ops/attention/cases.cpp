#include <fmt/core.h>

#include "ops/attention/attention.hpp"

namespace hotplan::impl {
namespace {

constexpr auto kForEveryType = std::to_array<std::string_view>({
    // Lengths on both sides of tile edges, and the degenerate ones.
    "heads=2 s_q=64 s_kv=64 d_qk=64",
    "s_q=1 s_kv=1 d_qk=1",
    "heads=3 s_q=5 s_kv=7 d_qk=3 d_v=2",
    "s_q=127 s_kv=129 d_qk=128",
    "s_q=129 s_kv=127 d_qk=128 causal=top_left",
    "s_q=257 s_kv=257 d_qk=64 causal=top_left",
    "s_q=20 s_kv=0 d_qk=64",
    "s_q=2 s_kv=0 d_qk=64 causal=bottom_right",
    "s_q=0 s_kv=9 d_qk=64",
    "s_q=40 s_kv=1 d_qk=64",
    "batch=2 heads=8 kv_heads=2 s_q=520 s_kv=650 d_qk=128 causal=bottom_right",
    "batch=65536 s_q=2 s_kv=2 d_qk=32",
    "batch=66000 s_q=17 s_kv=2 d_qk=32 q=shared",
    // Head sizes.
    "heads=2 s_q=33 s_kv=70 d_qk=32",
    "heads=2 s_q=33 s_kv=70 d_qk=40 causal=bottom_right",
    "heads=2 s_q=33 s_kv=70 d_qk=80",
    "heads=2 s_q=33 s_kv=70 d_qk=104 d_v=48",
    "heads=2 s_q=33 s_kv=70 d_qk=64 d_v=136",
    "heads=2 s_q=70 s_kv=70 d_qk=192 d_v=128 causal=top_left",
    "s_q=130 s_kv=97 d_qk=256",
    "s_q=18 s_kv=40 d_qk=300 d_v=260",
    "heads=2 s_q=70 s_kv=90 d_qk=100 causal=bottom_right",
    "heads=2 s_q=33 s_kv=70 d_qk=45 d_v=27",
    "s_q=130 s_kv=70 d_qk=512",
    "heads=4 kv_heads=1 s_q=18 s_kv=70 d_qk=576 d_v=512 mask=shared mask_dtype=bool",
    // Grouped heads.
    "batch=2 heads=8 kv_heads=2 s_q=37 s_kv=66 d_qk=64 causal=bottom_right",
    "heads=7 kv_heads=1 s_q=41 s_kv=41 d_qk=64 causal=top_left",
    "heads=12 kv_heads=2 v_heads=3 s_q=19 s_kv=50 d_qk=32",
    "heads=12 kv_heads=2 v_heads=3 s_q=3 s_kv=150 d_qk=32",
    // Layouts.
    "batch=2 heads=4 kv_heads=2 s_q=35 s_kv=67 d_qk=64 q=order:0,2,1,3 k=order:0,2,1,3 "
    "v=order:0,2,1,3 out=order:0,2,1,3 causal=top_left",
    "batch=2 heads=2 s_q=35 s_kv=35 d_qk=32 q=strides:6720,32,192,1 k=strides:6720,32,192,1 "
    "v=strides:6720,32,192,1 out=strides:5600,40,160,1",
    "batch=3 heads=2 s_q=20 s_kv=45 d_qk=64 k=order:1,2,3 v=order:1,2,3",
    "heads=2 s_q=20 s_kv=45 d_qk=32 q=transposed k=transposed v=transposed out=transposed",
    "heads=2 s_q=20 s_kv=45 d_qk=32 q=strides:-640,-32,1 k=strides:1440,-32,1 "
    "v=strides:1440,-32,1 out=strides:-640,32,1",
    "heads=2 s_q=20 s_kv=45 d_qk=32 q=strides:1400,67,2 k=strides:1500,33,1 v=strides:1440,32,-1",
    "heads=2 s_q=20 s_kv=45 d_qk=64 align=2",
    // Keys that overlap, and so start at every element, after dense ones of the same sizes.
    "batch=2 heads=8 s_q=1 s_kv=256 d_qk=64",
    "batch=2 heads=8 s_q=1 s_kv=256 d_qk=64 k=strides:4096,512,1,1",
    "batch=2 heads=8 s_q=200 s_kv=256 d_qk=64",
    "batch=2 heads=8 s_q=200 s_kv=256 d_qk=64 k=strides:4096,512,1,1",
    // Causal alignments and windows.
    "s_q=50 s_kv=200 d_qk=64 causal=top_left",
    "s_q=200 s_kv=50 d_qk=64 causal=bottom_right",
    "s_q=300 s_kv=300 d_qk=32 causal=top_left window=70",
    "heads=2 kv_heads=1 s_q=90 s_kv=400 d_qk=128 causal=bottom_right window=129",
    "s_q=200 s_kv=60 d_qk=64 causal=top_left window=20",
    "s_q=70 s_kv=70 d_qk=64 causal=bottom_right window=1",
    "s_q=70 s_kv=70 d_qk=64 causal=top_left window=5000000000",
    // Masks and lengths.
    "batch=2 heads=2 s_q=35 s_kv=130 d_qk=64 mask=1 mask_dtype=bool",
    "batch=2 heads=4 kv_heads=2 s_q=35 s_kv=67 d_qk=64 mask=1",
    "batch=2 heads=2 s_q=35 s_kv=67 d_qk=128 mask=shared mask_dtype=f32 causal=bottom_right",
    "batch=2 heads=2 s_q=35 s_kv=72 d_qk=32 mask=order:0,3 mask_dtype=bool",
    "heads=2 s_q=35 s_kv=67 d_qk=32 mask=transposed",
    "heads=2 s_q=35 s_kv=67 d_qk=32 mask=order:2 mask_dtype=bool",
    "batch=6 heads=2 s_q=35 s_kv=150 d_qk=64 kv_lengths=1",
    "batch=6 heads=2 kv_heads=1 s_q=40 s_kv=150 d_qk=32 kv_lengths=1 causal=bottom_right window=33",
    "batch=5 s_q=100 s_kv=100 d_qk=32 kv_lengths=strides:2 mask=1 causal=top_left",
    // Too few queries to fill a GPU, and enough work to scan a mask and schedule the sequences.
    "heads=4 kv_heads=1 s_q=32 s_kv=6000 d_qk=64 causal=bottom_right",
    "batch=5 heads=4 s_q=20 s_kv=5000 d_qk=64 kv_lengths=1 mask=order:0,3 mask_dtype=bool",
    "batch=6 heads=16 s_q=400 s_kv=403 d_qk=32 mask=order:0,2,3",
    // Decoding.
    "batch=2 heads=8 kv_heads=2 s_q=1 s_kv=1000 d_qk=128",
    "heads=4 s_q=1 s_kv=5001 d_qk=64 causal=bottom_right",
    "heads=8 kv_heads=1 s_q=1 s_kv=777 d_qk=256",
    "heads=8 kv_heads=2 s_q=5 s_kv=513 d_qk=72 d_v=40 causal=bottom_right",
    "heads=4 kv_heads=1 s_q=16 s_kv=600 d_qk=128 causal=bottom_right window=300",
    "heads=12 kv_heads=1 s_q=11 s_kv=300 d_qk=64 causal=bottom_right",
    "heads=2 s_q=16 s_kv=9 d_qk=64 causal=bottom_right",
    "heads=2 s_q=7 s_kv=600 d_qk=64 causal=top_left",
    "batch=6 heads=4 kv_heads=2 s_q=2 s_kv=900 d_qk=64 kv_lengths=1 causal=bottom_right",
    "batch=2 heads=4 kv_heads=2 s_q=4 s_kv=700 d_qk=64 mask=1 mask_dtype=bool",
    "batch=2 heads=4 s_q=3 s_kv=700 d_qk=32 mask=1 k=order:0,2,1,3 v=order:0,2,1,3",
    "heads=6 kv_heads=2 s_q=2 s_kv=500 d_qk=100 d_v=37",
    "heads=2 s_q=1 s_kv=3000 d_qk=64 workspace_limit=0",
    // Scales.
    "s_q=40 s_kv=70 d_qk=64 scale=-0.5 causal=top_left",
    "s_q=40 s_kv=70 d_qk=64 scale=0 causal=top_left",
    "s_q=3 s_kv=700 d_qk=64 scale=-0.5 mask=1",
    "s_q=40 s_kv=200 d_qk=64 scale=40",
    // Soft caps, sinks and the log of the denominator.
    "heads=2 s_q=40 s_kv=70 d_qk=64 softcap=1.5 causal=bottom_right",
    "batch=2 heads=2 s_q=20 s_kv=45 d_qk=32 capped=1 mask=1 lse=1",
    "s_q=20 s_kv=45 d_qk=32 softcap=1000000 scale=-0.5",
    "s_q=20 s_kv=45 d_qk=32 softcap=0",
    "batch=2 heads=4 kv_heads=2 s_q=50 s_kv=30 d_qk=64 sinks=1 causal=bottom_right lse=order:0,2,1",
    "batch=5 heads=4 kv_heads=1 s_q=1 s_kv=1500 d_qk=32 kv_lengths=1 sinks=1 sinks_dtype=f32 lse=1 "
    "softcap=3",
    "heads=2 s_q=9 s_kv=0 d_qk=32 lse=1",
    "heads=2 s_q=9 s_kv=20 d_qk=32 d_v=0 lse=1",
    "s_q=5 s_kv=20 d_qk=8 d_v=600 lse=1",
    // What a plan accepts besides its own problem.
    "batch=1..3 heads=4 kv_heads=2 s_q=1..80 s_kv=1..200 d_qk=32 causal=bottom_right",
    "heads=2 s_q=1..140 s_kv=s_q d_qk=64 causal=top_left mask=shared mask_dtype=bool",
    "batch=1..5 heads=2 s_q=1..4 s_kv=1..1500 d_qk=32 kv_lengths=1",
});

}  // namespace

std::vector<std::string> attention_cases() {
  std::vector<std::string> lines;
  for (const std::string_view type : {"f32", "f16", "bf16"}) {
    for (const std::string_view words : kForEveryType) {
      lines.push_back(fmt::format("attention dtype={} {}", type, words));
    }
  }
  for (const int depth : {40, 128, 200}) {
    lines.push_back(
        fmt::format("attention dtype=f32 heads=2 s_q=70 s_kv=150 d_qk={} tf32=1", depth));
  }
  return lines;
}

}  // namespace hotplan::impl
