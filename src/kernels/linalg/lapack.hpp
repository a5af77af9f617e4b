// The Fortran routines of LAPACK and BLAS that we use. Matrices are column-major.
#pragma once

#include <cstddef>
#include <type_traits>

namespace pullback::kernels::lapack {

// Fortran takes every argument by address, and then the length of each text.
using Int = const int&;
using Text = const char*;
using Length = std::size_t;

template <class T>
using Getrf = void(Int m, Int n, T* a, Int lda, int* pivots, int& info);
template <class T>
using Getrs = void(Text trans, Int n, Int columns, const T* a, Int lda, const int* pivots, T* b,
                   Int ldb, int& info, Length);
template <class T>
using Potrf = void(Text uplo, Int n, T* a, Int lda, int& info, Length);
template <class T>
using Geqrf = void(Int m, Int n, T* a, Int lda, T* tau, T* work, Int lwork, int& info);
template <class T>
using Orgqr = void(Int m, Int n, Int k, T* a, Int lda, const T* tau, T* work, Int lwork, int& info);
template <class T>
using Syevd = void(Text job, Text uplo, Int n, T* a, Int lda, T* values, T* work, Int lwork,
                   int* iwork, Int liwork, int& info, Length, Length);
template <class T>
using Gesdd = void(Text job, Int m, Int n, T* a, Int lda, T* s, T* u, Int ldu, T* vt, Int ldvt,
                   T* work, Int lwork, int* iwork, int& info, Length);
template <class T>
using Trsm = void(Text side, Text uplo, Text trans, Text diag, Int m, Int n, const T& alpha,
                  const T* a, Int lda, T* b, Int ldb, Length, Length, Length, Length);

// NOLINTBEGIN(readability-identifier-naming): the library's own names
extern "C" {
Getrf<float> sgetrf_;
Getrf<double> dgetrf_;
Getrs<float> sgetrs_;
Getrs<double> dgetrs_;
Potrf<float> spotrf_;
Potrf<double> dpotrf_;
Geqrf<float> sgeqrf_;
Geqrf<double> dgeqrf_;
Orgqr<float> sorgqr_;
Orgqr<double> dorgqr_;
Syevd<float> ssyevd_;
Syevd<double> dsyevd_;
Gesdd<float> sgesdd_;
Gesdd<double> dgesdd_;
Trsm<float> strsm_;
Trsm<double> dtrsm_;
int idamax_(Int n, const double* x, Int stride);
void dgebal_(Text job, Int n, double* a, Int lda, int& low, int& high, double* scales, int& info,
             Length);
void dgehrd_(Int n, Int low, Int high, double* a, Int lda, double* tau, double* work, Int lwork,
             int& info);
void dorghr_(Int n, Int low, Int high, double* a, Int lda, const double* tau, double* work,
             Int lwork, int& info);
void dhseqr_(Text job, Text update, Int n, Int low, Int high, double* h, Int ldh, double* real,
             double* imaginary, double* z, Int ldz, double* work, Int lwork, int& info, Length,
             Length);
void dtrsen_(Text job, Text update, const int* select, Int n, double* t, Int ldt, double* q,
             Int ldq, double* real, double* imaginary, int& selected, double& s, double& separation,
             double* work, Int lwork, int* iwork, Int liwork, int& info, Length, Length);
void dlasy2_(Int transpose_left, Int transpose_right, Int sign, Int n1, Int n2, const double* left,
             Int ldl, const double* right, Int ldr, const double* b, Int ldb, double& scale,
             double* x, Int ldx, double& norm, int& info);
}
// NOLINTEND(readability-identifier-naming)

template <class T, class ForFloat, class ForDouble>
constexpr auto by_type(ForFloat* for_float, ForDouble* for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

template <class T>
constexpr auto getrf = by_type<T>(sgetrf_, dgetrf_);
template <class T>
constexpr auto getrs = by_type<T>(sgetrs_, dgetrs_);
template <class T>
constexpr auto potrf = by_type<T>(spotrf_, dpotrf_);
template <class T>
constexpr auto geqrf = by_type<T>(sgeqrf_, dgeqrf_);
template <class T>
constexpr auto orgqr = by_type<T>(sorgqr_, dorgqr_);
template <class T>
constexpr auto syevd = by_type<T>(ssyevd_, dsyevd_);
template <class T>
constexpr auto gesdd = by_type<T>(sgesdd_, dgesdd_);
template <class T>
constexpr auto trsm = by_type<T>(strsm_, dtrsm_);

}  // namespace pullback::kernels::lapack
