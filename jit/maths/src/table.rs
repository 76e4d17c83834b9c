//! The maths functions, with their implementations and error bounds.

use crate::exponential::{self as ex, is_rare_for_log, is_rare_for_pow, is_rare_for_pown, is_rare_for_powr};
use crate::scalar::{self, narrow_first};
use crate::trigonometric::{self as trig, is_rare_angle, is_rare_for_arcs, is_rare_for_atan2};
use wavegrind_ir::LaneFunction;

/// An OpenCL C function, for `float` and for `double`. A second result is one that C returns through a pointer.
pub struct MathsFunction {
    pub name: &'static str,
    /// The error that the specification allows a device, in units in the last place.
    pub ulps: f32,
    pub float: LaneFunction,
    pub double: LaneFunction,
}

pub fn find(name: &str) -> Option<&'static MathsFunction> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

/// The error that the specification allows in this function's results, if it is a maths function.
pub fn ulp_bound(function: &LaneFunction) -> Option<f32> {
    find(function.name.split_once('.')?.0).map(|function| function.ulps)
}

/// Each row reads `name, ulps: signature in terms of T, float's implementation, double's;`.
macro_rules! functions {
    ($($name:ident, $ulps:literal: $args:ty => $results:ty, $float:ident $f32:tt, $double:ident $f64:tt;)*) => {
        &[$(MathsFunction {
            name: stringify!($name),
            ulps: $ulps as f32,
            float: functions!(@one $name f32: $args => $results, $float $f32),
            double: functions!(@one $name f64: $args => $results, $double $f64),
        }),*]
    };
    (@one $name:ident $real:ident: $args:ty => $results:ty, $kind:ident ($($how:tt)*)) => {{
        type T = $real;
        $kind!(concat!(stringify!($name), ".", stringify!($real)), $args => $results, $($how)*)
    }};
}

pub static FUNCTIONS: &[MathsFunction] = functions! {
    acos, 4: T => T, vector(trig::acos, is_rare_for_arcs, pxfm::f_acosf), scalar(pxfm::f_acos);
    acosh, 4: T => T, scalar(pxfm::f_acoshf), scalar(pxfm::f_acosh);
    acospi, 5: T => T, scalar(pxfm::f_acospif), scalar(pxfm::f_acospi);
    asin, 4: T => T, vector(trig::asin, is_rare_for_arcs, pxfm::f_asinf), scalar(pxfm::f_asin);
    asinh, 4: T => T, scalar(pxfm::f_asinhf), scalar(pxfm::f_asinh);
    asinpi, 5: T => T, scalar(pxfm::f_asinpif), scalar(pxfm::f_asinpi);
    atan, 5: T => T, vector(trig::atan, |x: T| x.is_nan(), pxfm::f_atanf), scalar(pxfm::f_atan);
    atan2, 6: (T, T) => T,
        vector(trig::atan2, is_rare_for_atan2, |(y, x)| pxfm::f_atan2f(y, x)),
        vector(trig::atan2, is_rare_for_atan2, |(y, x)| pxfm::f_atan2(y, x));
    atan2pi, 6: (T, T) => T, scalar(|(y, x)| pxfm::f_atan2pif(y, x)), scalar(|(y, x)| pxfm::f_atan2pi(y, x));
    atanh, 5: T => T, scalar(pxfm::f_atanhf), scalar(pxfm::f_atanh);
    atanpi, 5: T => T, scalar(pxfm::f_atanpif), scalar(pxfm::f_atanpi);
    cbrt, 2: T => T, scalar(pxfm::f_cbrtf), scalar(pxfm::f_cbrt);
    cos, 4: T => T, vector(trig::cos, is_rare_angle, pxfm::f_cosf), vector(trig::cos, is_rare_angle, pxfm::f_cos);
    cosh, 4: T => T, scalar(pxfm::f_coshf), scalar(pxfm::f_cosh);
    cospi, 4: T => T, scalar(pxfm::f_cospif), scalar(pxfm::f_cospi);
    erf, 16: T => T, vector(ex::erf), scalar(libm::erf);
    erfc, 16: T => T, scalar(|x| libm::erfc(x.into()) as T), scalar(libm::erfc);
    exp, 3: T => T, vector(ex::exp), vector(ex::exp);
    exp10, 3: T => T, vector(ex::exp10), scalar(pxfm::f_exp10);
    exp2, 3: T => T, vector(ex::exp2), vector(ex::exp2);
    expm1, 3: T => T, scalar(pxfm::f_expm1f), scalar(pxfm::f_expm1);
    fmod, 0: (T, T) => T, scalar(|(x, y)| libm::fmodf(x, y)), scalar(|(x, y)| libm::fmod(x, y));
    frexp, 0: T => (T, i32), scalar(libm::frexpf), scalar(libm::frexp);
    hypot, 4: (T, T) => T, vector(trig::hypot), scalar(|(x, y)| libm::hypot(x, y));
    ilogb, 0: T => i32, scalar(|x| scalar::ilogb(x.into())), scalar(scalar::ilogb);
    ldexp, 0: (T, i32) => T, vector(ex::ldexp), scalar(|(x, n)| libm::ldexp(x, n));
    // The specification sets no bound for these two, so they have that of `tgamma`.
    lgamma, 16: T => T, scalar(|x| libm::lgamma(x.into()) as T), scalar(libm::lgamma);
    lgamma_r, 16: T => (T, i32), scalar(|x| narrow_first(scalar::lgamma_r(x.into()))), scalar(scalar::lgamma_r);
    log, 3: T => T, vector(ex::log, is_rare_for_log, pxfm::f_logf), vector(ex::log, is_rare_for_log, pxfm::f_log);
    log10, 3: T => T, vector(ex::log10, is_rare_for_log, pxfm::f_log10f), scalar(pxfm::f_log10);
    log1p, 2: T => T, scalar(pxfm::f_log1pf), scalar(pxfm::f_log1p);
    log2, 3: T => T, vector(ex::log2, is_rare_for_log, pxfm::f_log2f), vector(ex::log2, is_rare_for_log, pxfm::f_log2);
    logb, 0: T => T, scalar(|x| scalar::logb(x.into()) as T), scalar(scalar::logb);
    pow, 16: (T, T) => T,
        vector(ex::pow, is_rare_for_pow, |(x, y)| scalar::pow((x.into(), y.into())) as T),
        scalar(scalar::pow);
    pown, 16: (T, i32) => T,
        vector(ex::pown, is_rare_for_pown, |(x, n)| scalar::pown((x.into(), n)) as T),
        scalar(scalar::pown);
    powr, 16: (T, T) => T,
        vector(ex::powr, is_rare_for_powr, |(x, y)| scalar::powr((x.into(), y.into())) as T),
        scalar(scalar::powr);
    remainder, 0: (T, T) => T, scalar(|(x, y)| libm::remainderf(x, y)), scalar(|(x, y)| libm::remainder(x, y));
    remquo, 0: (T, T) => (T, i32),
        scalar(|(x, y)| narrow_first(scalar::remquo((x.into(), y.into())))),
        scalar(scalar::remquo);
    rootn, 16: (T, i32) => T, scalar(|(x, n)| scalar::rootn((x.into(), n)) as T), scalar(scalar::rootn);
    sin, 4: T => T, vector(trig::sin, is_rare_angle, pxfm::f_sinf), vector(trig::sin, is_rare_angle, pxfm::f_sin);
    sincos, 4: T => (T, T),
        vector(trig::sincos, is_rare_angle, |x| (pxfm::f_sinf(x), pxfm::f_cosf(x))),
        vector(trig::sincos, is_rare_angle, |x| (pxfm::f_sin(x), pxfm::f_cos(x)));
    sinh, 4: T => T, scalar(pxfm::f_sinhf), scalar(pxfm::f_sinh);
    sinpi, 4: T => T, scalar(pxfm::f_sinpif), scalar(pxfm::f_sinpi);
    tan, 5: T => T, vector(trig::tan, is_rare_angle, pxfm::f_tanf), scalar(pxfm::f_tan);
    tanh, 5: T => T, vector(ex::tanh), vector(ex::tanh);
    // `f_tanpif` gives zero the wrong sign at negative odd integers.
    tanpi, 6: T => T, scalar(|x| pxfm::f_tanpi(x.into()) as T), scalar(pxfm::f_tanpi);
    tgamma, 16: T => T, scalar(|x| libm::tgamma(x.into()) as T), scalar(libm::tgamma);
};
