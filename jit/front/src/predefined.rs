//! The macros that every program starts with. Each is looked up when a program first names it.

use crate::Dialect;
use std::f64::consts;

/// `CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE`, as a query and as a macro.
pub const MAX_GLOBAL_VARIABLE_BYTES: u32 = 64 << 20;

/// What follows the macro's name in its definition.
pub(crate) fn definition(name: &str, dialect: &Dialect) -> Option<String> {
    match name {
        "ATOMIC_VAR_INIT" => Some("(x) (x)".into()),
        "kernel_exec" | "__kernel_exec" => Some(
            "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))"
                .into(),
        ),
        _ => {
            let fixed = || language(name).or_else(|| limit(name)).or_else(|| flag(name)).map(String::from);
            device(name, dialect).or_else(fixed).or_else(|| mathematical(name)).map(|body| format!(" {body}"))
        }
    }
}

/// The macros that depend on the device or the options.
fn device(name: &str, dialect: &Dialect) -> Option<String> {
    let Dialect { environment, options, language, .. } = dialect;
    if let Some((_, body)) = environment.macros.iter().find(|(known, _)| known == name) {
        return Some(body.clone());
    }
    let number = match name {
        "__OPENCL_VERSION__" if environment.hides_extras => environment.device_version.min(200),
        _ if environment.hides_extras && is_extra(name, language.version) => return None,
        "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE" if dialect.global_variables => MAX_GLOBAL_VARIABLE_BYTES,
        "__OPENCL_VERSION__" => environment.device_version,
        "__OPENCL_C_VERSION__" => language.version,
        "__SIZEOF_POINTER__" | "__SIZEOF_SIZE_T__" => language.target.address_bits / 8,
        "__FINITE_MATH_ONLY__" => options.finite_math_only.into(),
        "__IMAGE_SUPPORT__" if environment.image_support => 1,
        "__FAST_RELAXED_MATH__" if options.fast_relaxed_math => 1,
        // Sources take these for the sign of an Intel GPU, and then ask for its sub-group sizes.
        _ if name.starts_with("cl_intel_") => return None,
        _ if dialect.has_extension(name) => 1,
        _ if language.version >= 200 && environment.features.iter().any(|known| known == name) => 1,
        _ => return None,
    };
    Some(number.to_string())
}

/// Whether AMD's own compilers leave this extension's macro undefined in this version of the language.
fn is_extra(name: &str, version: u32) -> bool {
    name.starts_with("cl_khr_subgroup_") || version < 200 && matches!(name, "cl_khr_subgroups" | "__opencl_c_subgroups")
}

/// `M_PI` and its kin, with `_F` for `float` and `_H` for `half`.
fn mathematical(name: &str) -> Option<String> {
    let name = name.strip_prefix("M_")?;
    let (name, suffix) = match name.rsplit_once('_') {
        Some((stem, "F")) => (stem, "f"),
        Some((stem, "H")) => (stem, "h"),
        _ => (name, ""),
    };
    let value = match name {
        "E" => consts::E,
        "LOG2E" => consts::LOG2_E,
        "LOG10E" => consts::LOG10_E,
        "LN2" => consts::LN_2,
        "LN10" => consts::LN_10,
        "PI" => consts::PI,
        "PI_2" => consts::FRAC_PI_2,
        "PI_4" => consts::FRAC_PI_4,
        "1_PI" => consts::FRAC_1_PI,
        "2_PI" => consts::FRAC_2_PI,
        "2_SQRTPI" => consts::FRAC_2_SQRT_PI,
        "SQRT2" => consts::SQRT_2,
        "SQRT1_2" => consts::FRAC_1_SQRT_2,
        _ => return None,
    };
    Some(format!("{value}{suffix}"))
}

fn language(name: &str) -> Option<&'static str> {
    Some(match name {
        "__STDC__" | "__ENDIAN_LITTLE__" | "__LITTLE_ENDIAN__" => "1",
        "__STDC_VERSION__" => "199901L",
        // The same source always gives the same program.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        "NULL" => "((void*)0)",
        "ATOMIC_FLAG_INIT" | "__ATOMIC_RELAXED" => "0",
        "__ATOMIC_ACQUIRE" => "2",
        "__ATOMIC_RELEASE" => "3",
        "__ATOMIC_ACQ_REL" => "4",
        "__ATOMIC_SEQ_CST" => "5",
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        _ => return None,
    })
}

fn limit(name: &str) -> Option<&'static str> {
    Some(match name {
        "CHAR_BIT" => "8",
        "CHAR_MAX" => "SCHAR_MAX",
        "CHAR_MIN" => "SCHAR_MIN",
        "DBL_DIG" => "15",
        "DBL_EPSILON" => "0x1.0p-52",
        "DBL_MANT_DIG" => "53",
        "DBL_MAX" => "0x1.fffffffffffffp1023",
        "DBL_MAX_10_EXP" => "+308",
        "DBL_MAX_EXP" => "+1024",
        "DBL_MIN" => "0x1.0p-1022",
        "DBL_MIN_10_EXP" => "-307",
        "DBL_MIN_EXP" => "-1021",
        "DBL_RADIX" => "2",
        "FLT_DIG" => "6",
        "FLT_EPSILON" => "0x1.0p-23f",
        "FLT_MANT_DIG" => "24",
        "FLT_MAX" => "0x1.fffffep127f",
        "FLT_MAX_10_EXP" => "+38",
        "FLT_MAX_EXP" => "+128",
        "FLT_MIN" => "0x1.0p-126f",
        "FLT_MIN_10_EXP" => "-37",
        "FLT_MIN_EXP" => "-125",
        "FLT_RADIX" => "2",
        "FP_ILOGB0" => "INT_MIN",
        "FP_ILOGBNAN" => "INT_MAX",
        "HALF_DIG" => "3",
        "HALF_EPSILON" => "((0x1.0p-10h))",
        "HALF_MANT_DIG" => "11",
        "HALF_MAX" => "((0x1.ffcp15h))",
        "HALF_MAX_10_EXP" => "+4",
        "HALF_MAX_EXP" => "+16",
        "HALF_MIN" => "((0x1.0p-14h))",
        "HALF_MIN_10_EXP" => "-4",
        "HALF_MIN_EXP" => "-13",
        "HALF_RADIX" => "2",
        "HUGE_VAL" => "(__builtin_huge_val())",
        "HUGE_VALF" => "(__builtin_huge_valf())",
        "INFINITY" => "(__builtin_inff())",
        "INT_MAX" => "2147483647",
        "INT_MIN" => "(-2147483647-1)",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL-1)",
        "MAXFLOAT" => "0x1.fffffep127f",
        "NAN" => "as_float(INT_MAX)",
        "SCHAR_MAX" => "127",
        "SCHAR_MIN" => "(-128)",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32768)",
        "UCHAR_MAX" => "255",
        "UINT_MAX" => "0xffffffff",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "USHRT_MAX" => "65535",
        _ => return None,
    })
}

/// The flags of fences, samplers and image formats.
fn flag(name: &str) -> Option<&'static str> {
    Some(match name {
        "CLK_A" => "0x10B1",
        "CLK_ABGR" => "0x10C3",
        "CLK_ADDRESS_CLAMP" => "4",
        "CLK_ADDRESS_CLAMP_TO_EDGE" => "2",
        "CLK_ADDRESS_MIRRORED_REPEAT" => "8",
        "CLK_ADDRESS_NONE" => "0",
        "CLK_ADDRESS_REPEAT" => "6",
        "CLK_ARGB" => "0x10B7",
        "CLK_BGRA" => "0x10B6",
        "CLK_DEPTH" => "0x10BD",
        "CLK_DEPTH_STENCIL" => "0x10BE",
        "CLK_FILTER_LINEAR" => "0x20",
        "CLK_FILTER_NEAREST" => "0x10",
        "CLK_FLOAT" => "0x10DE",
        "CLK_GLOBAL_MEM_FENCE" => "0x02",
        "CLK_HALF_FLOAT" => "0x10DD",
        "CLK_IMAGE_MEM_FENCE" => "0x04",
        "CLK_INTENSITY" => "0x10B8",
        "CLK_LOCAL_MEM_FENCE" => "0x01",
        "CLK_LUMINANCE" => "0x10B9",
        "CLK_NORMALIZED_COORDS_FALSE" => "0",
        "CLK_NORMALIZED_COORDS_TRUE" => "1",
        "CLK_R" => "0x10B0",
        "CLK_RA" => "0x10B3",
        "CLK_RG" => "0x10B2",
        "CLK_RGB" => "0x10B4",
        "CLK_RGBA" => "0x10B5",
        "CLK_RGBx" => "0x10BC",
        "CLK_RGx" => "0x10BB",
        "CLK_Rx" => "0x10BA",
        "CLK_SIGNED_INT16" => "0x10D8",
        "CLK_SIGNED_INT32" => "0x10D9",
        "CLK_SIGNED_INT8" => "0x10D7",
        "CLK_SNORM_INT16" => "0x10D1",
        "CLK_SNORM_INT8" => "0x10D0",
        "CLK_UNORM_INT16" => "0x10D3",
        "CLK_UNORM_INT24" => "0x10DF",
        "CLK_UNORM_INT8" => "0x10D2",
        "CLK_UNORM_INT_101010" => "0x10D6",
        "CLK_UNORM_SHORT_555" => "0x10D5",
        "CLK_UNORM_SHORT_565" => "0x10D4",
        "CLK_UNSIGNED_INT16" => "0x10DB",
        "CLK_UNSIGNED_INT32" => "0x10DC",
        "CLK_UNSIGNED_INT8" => "0x10DA",
        "CLK_sBGRA" => "0x10C2",
        "CLK_sRGB" => "0x10BF",
        "CLK_sRGBA" => "0x10C1",
        "CLK_sRGBx" => "0x10C0",
        _ => return None,
    })
}
