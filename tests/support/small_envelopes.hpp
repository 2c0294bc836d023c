// Envelopes of every op and kind of type, for tests that mix them.
#pragma once

#include <array>

namespace hotplan::test {

/// Small, since the host computes a reference for every call.
inline constexpr std::array kSmallEnvelopes{
    "gemm dtype=bf16 m=1..40 n=32 k=64 b=transposed bias=1 activation=gelu_tanh",
    "gemm dtype=f16 m=1..4 n=8 k=2048 b=transposed c=out",
    "gemm m=1..24 n=1..24 k=17 batch=2",
    "gemm dtype=f64 m=1..32 n=16 k=8..32",
    "contract dtype=bf16 spec=akb,nk->bna extent=8 extent_a=1..24",
    "contract spec=abk,kcb->acb extent=6 extent_k=1..40 c=out",
    "copy dtype=f16 size=1..100 size2=61 x=transposed",
    "copy dtype=f32 out_dtype=bf16 size=1..30 size2=8 size3=9 x=order:2,0,1",
    "attention dtype=bf16 heads=2 kv_heads=1 s_q=1..24 s_kv=s_q d_qk=64 causal=top_left",
    "attention dtype=f16 s_q=1 s_kv=1..600 d_qk=32",
    "attention dtype=bf16 s_q=17,20 s_kv=24 d_qk=120",
    "attention s_q=1..12 s_kv=1..12 d_qk=16 mask=1",
    "varlen_attention dtype=bf16 sequences=1..4 tokens=1..9 d_qk=16 page_table=1 kv_lengths=1 "
    "pages=20 page_size=16 most_pages=1..20 causal=bottom_right",
    "grouped_gemm dtype=bf16 groups=3 rows=1..20 n=16 k=32 b=transposed",
    "layer_norm dtype=bf16 rows=1..12 width=8..200 weight=1 bias=1",
    "rms_norm dtype=f16 rows=1..12 width=128 weight=1 residual=1 sum_out=1",
    "batch_norm batch=2..8 channels=8 spatial=1..30 training=1",
    "batch_norm dtype=f16 batch=1..8 channels=1..16 spatial=9",
    "gemm dtype=c64 m=1..20 n=12 k=1..24 b=transposed conjugate_b=1 c=out",
    "gemm dtype=bf16 b_dtype=f8_e4m3 m=1..20 n=16 k=32 b=transposed b_scale=1 gated=1 "
    "activation=silu",
    "contract dtype=c128 spec=akb,nkc->bna extent=4 extent_a=1..24 conjugate_a=1",
    "reduce dtype=bf16 spec=ijk->ki extent=6 extent_j=1..90",
    "reduce spec=ij->i op=argmax extent_i=1..2 extent_j=1..20000",
    "elementwise dtype=f16 expression=alpha*silu(a)*b+c size=1..40 size2=24 b=transposed",
    "elementwise dtype=c64 expression=conj(a)*b size=1..900",
    "rope dtype=bf16 tokens=1..9 heads=2 dim=16 pairs=8 table_rows=12 positions=1",
    "gather dtype=f16 count=1..20 rows=30 width=24 indices_dtype=i64",
    "scatter dtype=bf16 count=1..20 rows=30 width=16",
    "rope_scatter dtype=bf16 tokens=1..9 heads=2 dim=16 pairs=8 table_rows=12 positions=1 "
    "cache_rows=20 v=1 v_cache=1",
    "norm_gemm dtype=bf16 m=1..20 n=32 k=64 b=transposed gated=1 activation=silu",
};

}  // namespace hotplan::test
