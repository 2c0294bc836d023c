#pragma once

#include <hotplan/attention.hpp>
#include <hotplan/batch_norm.hpp>
#include <hotplan/blas.hpp>
#include <hotplan/conformance.hpp>
#include <hotplan/context.hpp>
#include <hotplan/error.hpp>
#include <hotplan/gemm.hpp>
#include <hotplan/log.hpp>
#include <hotplan/norm.hpp>
#include <hotplan/options.hpp>
#include <hotplan/plan_file.hpp>
#include <hotplan/problem.hpp>
#include <hotplan/reports.hpp>
#include <hotplan/sample.hpp>
#include <hotplan/tensor.hpp>
#include <hotplan/tune.hpp>
