//! Functions that no library has in OpenCL's form. A `float` goes through these as a `double`.

pub fn ilogb(x: f64) -> i32 {
    if x.is_nan() { i32::MAX } else { libm::ilogb(x) }
}

pub fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => libm::ilogb(x).into(),
        _ => x.abs(),
    }
}

/// OpenCL has no signalling NaNs, for which `f_pow` makes an exception.
pub fn pow((x, y): (f64, f64)) -> f64 {
    if x == 1.0 || y == 0.0 { 1.0 } else { pxfm::f_pow(x, y) }
}

pub fn pown((x, n): (f64, i32)) -> f64 {
    pow((x, n.into()))
}

pub fn powr((x, y): (f64, f64)) -> f64 {
    let is_indeterminate = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || is_indeterminate { f64::NAN } else { pxfm::f_pow(x.abs(), y) }
}

pub fn rootn((x, n): (f64, i32)) -> f64 {
    let is_odd = n & 1 == 1;
    if n == 0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    let (n, inverse) = (f64::from(n), 1.0 / f64::from(n));
    let mut root = pxfm::f_pow(x.abs(), inverse);
    if root.is_normal() {
        // The exponent's rounding error is magnified by ln x, so it is taken out again.
        let exponent_error = inverse.mul_add(-n, 1.0) / n;
        root = root.mul_add(exponent_error * libm::log(x.abs()), root);
    }
    if is_odd { root.copysign(x) } else { root }
}

/// Keeps seven bits of the quotient, as the cards do.
pub fn remquo((x, y): (f64, f64)) -> (f64, i32) {
    let (remainder, quotient) = libm::remquo(x, y);
    (remainder, quotient % 128)
}

/// The sign is 0 at a pole.
pub fn lgamma_r(x: f64) -> (f64, i32) {
    let (value, sign) = libm::lgamma_r(x);
    (value, if x <= 0.0 && x == libm::floor(x) { 0 } else { sign })
}

pub fn narrow_first((value, integer): (f64, i32)) -> (f32, i32) {
    (value as f32, integer)
}
