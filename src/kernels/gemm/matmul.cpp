#include "kernels/gemm/matmul.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/dispatch.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/gemm/small_products.hpp"
#include "kernels/tiling/partition.hpp"

namespace pullback::kernels {
namespace {

/// A matmul with its broadcasting resolved: where each product's operands begin.
struct MatrixProducts {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  bool transpose_a;
  bool transpose_b;
  bool packed_b;
  bool adds;
  Offsets a_batch = {0};
  Offsets b_batch = {0};

  std::int64_t count() const { return std::ssize(a_batch); }
  MatrixStrides a() const { return transpose_a ? MatrixStrides{1, rows} : MatrixStrides{depth, 1}; }
  MatrixStrides b() const {
    return transpose_b ? MatrixStrides{1, depth} : MatrixStrides{columns, 1};
  }
};

MatrixProducts resolve_products(const MatmulShape& shape) {
  MatrixProducts products{shape.rows,        shape.columns,  shape.depth, shape.transpose_a,
                          shape.transpose_b, shape.packed_b, shape.adds};
  std::int64_t a_stride = shape.rows * shape.depth;
  std::int64_t b_stride = shape.depth * shape.columns;
  for (std::size_t i = 1; i <= std::max(shape.a_batch.size(), shape.b_batch.size()); ++i) {
    const std::int64_t a = i <= shape.a_batch.size() ? shape.a_batch[shape.a_batch.size() - i] : 1;
    const std::int64_t b = i <= shape.b_batch.size() ? shape.b_batch[shape.b_batch.size() - i] : 1;
    const std::int64_t extent = a == 1 ? b : a;
    if (b == 1 && products.count() == 1 && !shape.transpose_a) {
      // Matrices that share b are more rows of one product.
      products.rows *= extent;
    } else {
      products.a_batch =
          nested_offsets(strided_offsets(extent, a == 1 ? 0 : a_stride), products.a_batch);
      products.b_batch =
          nested_offsets(strided_offsets(extent, b == 1 ? 0 : b_stride), products.b_batch);
    }
    a_stride *= a;
    b_stride *= b;
  }
  return products;
}

ScratchKernel tiled_matmul(DType dtype, const MatrixProducts& p, Epilogue epilogue, int threads) {
  GemmLayout layout{
      .a = {p.a_batch, strided_offsets(p.rows, p.a().row), strided_offsets(p.depth, p.a().column)},
      .b = {p.b_batch, strided_offsets(p.depth, p.b().row),
            strided_offsets(p.columns, p.b().column)},
      .c = {strided_offsets(p.count(), p.rows * p.columns), strided_offsets(p.rows, p.columns),
            strided_offsets(p.columns, 1)},
      .bias = {.batch = Offsets(p.count()), .columns = strided_offsets(p.columns, 1)},
      .packed_b = p.packed_b,
      .adds = p.adds};
  if (p.columns != 1 || p.packed_b) {
    return gemm_kernel(dtype, std::move(layout), std::move(epilogue), threads);
  }

  // One column would fill a single lane. Its transpose is one row, which fills them all.
  ScratchKernel row =
      gemm_kernel(dtype,
                  {.a = transposed(std::move(layout.b)),
                   .b = transposed(std::move(layout.a)),
                   .c = transposed(std::move(layout.c)),
                   .bias = {.batch = Offsets(p.count()), .columns = Offsets(p.rows)}},
                  std::move(epilogue), threads);
  return {[run = std::move(row.run)](const Buffers& buffers) {
            const void* const inputs[] = {buffers.inputs[1], buffers.inputs[0], buffers.inputs[2]};
            run({inputs, buffers.outputs, buffers.scratch});
          },
          row.scratch_bytes};
}

/// Whether setting up register tiles for each product would take longer than its plain loops.
bool is_small(const MatrixProducts& p) {
  constexpr std::int64_t few_steps = 512;
  if (p.packed_b || p.depth == 0) return false;
  const std::int64_t vectors = p.transpose_b ? p.columns : divide_up(p.columns, 4);
  return is_thin_product(p.depth, p.columns) ||
         (p.rows <= few_steps && p.rows * p.depth * vectors <= few_steps);
}

template <class T>
Kernel small_matmul(const MatrixProducts& p, Epilogue epilogue) {
  const auto loop = small_product_loops<T>()[p.depth <= deepest_small_product ? p.depth : 0];
  return [p, loop, epilogue = std::move(epilogue)](const Buffers& buffers) {
    const SmallProducts<T> products{p.rows,
                                    p.columns,
                                    p.depth,
                                    p.a(),
                                    p.b(),
                                    p.a_batch.data(),
                                    p.b_batch.data(),
                                    buffers.input<T>(0),
                                    buffers.input<T>(1),
                                    buffers.input<T>(2),
                                    buffers.output<T>()};
    const auto multiply = [&](std::int64_t begin, std::int64_t end) {
      loop(products, {begin, end - begin});
      epilogue(products.c + begin * p.columns, (end - begin) * p.columns);
    };
    const std::int64_t rows = p.count() * p.rows;
    rows <= 16 ? multiply(0, rows) : parallel_for(rows, p.columns * p.depth, multiply);
  };
}

/// Wrapping sums and products have the same bits whatever the sign, so `Word` is unsigned.
template <class Word>
Kernel integer_matmul(const MatrixProducts& p, Epilogue epilogue) {
  return [p, epilogue = std::move(epilogue)](const Buffers& buffers) {
    const Word* const bias = buffers.input<Word>(2);
    const MatrixStrides a_strides = p.a();
    const MatrixStrides b_strides = p.b();
    parallel_for(
        p.count() * p.rows, p.columns * p.depth, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t row = begin; row < end; ++row) {
            const Word* a = buffers.input<Word>(0) + p.a_batch[row / p.rows];
            const Word* b = buffers.input<Word>(1) + p.b_batch[row / p.rows];
            Word* const c = buffers.output<Word>() + row * p.columns;
            for (std::int64_t n = 0; n < p.columns; ++n) c[n] = bias != nullptr ? bias[n] : Word{0};
            for (std::int64_t k = 0; k < p.depth; ++k) {
              const std::uint64_t weight = a[row % p.rows * a_strides.row + k * a_strides.column];
              for (std::int64_t n = 0; n < p.columns; ++n) {
                c[n] =
                    static_cast<Word>(c[n] + weight * b[k * b_strides.row + n * b_strides.column]);
              }
            }
            epilogue(c, p.columns);
          }
        });
  };
}

}  // namespace

bool is_thin_product(std::int64_t depth, std::int64_t columns) {
  return depth <= deepest_small_product && columns < 8;
}

ScratchKernel matmul_kernel(DType dtype, const MatmulShape& shape, Epilogue epilogue, int threads) {
  const MatrixProducts products = resolve_products(shape);
  if (products.count() == 0 || products.rows == 0 || products.columns == 0) {
    return {[](const Buffers&) {}};
  }
  if (is_floating(dtype) && is_small(products)) {
    return {dispatch_floating(
        dtype, [&]<class T>() { return small_matmul<T>(products, std::move(epilogue)); })};
  }
  if (is_floating(dtype)) return tiled_matmul(dtype, products, std::move(epilogue), threads);
  return {dispatch_integer(dtype, [&]<class T>() {
    return integer_matmul<std::make_unsigned_t<T>>(products, std::move(epilogue));
  })};
}

}  // namespace pullback::kernels
