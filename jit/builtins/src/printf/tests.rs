#![allow(unsafe_code)]

use super::format_printf;
use std::ffi::{CStr, CString};
use wavegrind_ir::Scalar::{self, *};
use wavegrind_ir::{CType, Printf, Qualifiers, Space, Target};

fn format(format: &str, arguments: &[CType], operands: &[u64]) -> Result<String, String> {
    let printf = Printf { format: format.into(), arguments: arguments.to_vec() };
    let mut out = Vec::new();
    let is_valid = format_printf(&printf, operands, Target::default(), |at| b"hello"[at as usize..].to_vec(), &mut out);
    let text = String::from_utf8(out).unwrap();
    if is_valid { Ok(text) } else { Err(text) }
}

fn c_library(format: &str, scalar: Scalar, bits: u64) -> String {
    let format = CString::new(format).unwrap();
    let mut buffer = [0u8; 1024];
    let start = buffer.as_mut_ptr().cast();
    let length = buffer.len();
    // SAFETY: the format has one conversion, which suits the argument.
    unsafe {
        match scalar {
            Double => libc::snprintf(start, length, format.as_ptr(), f64::from_bits(bits)),
            Long => libc::snprintf(start, length, format.as_ptr(), bits),
            _ => libc::snprintf(start, length, format.as_ptr(), bits as u32),
        }
    };
    CStr::from_bytes_until_nul(&buffer).unwrap().to_str().unwrap().into()
}

#[test]
fn numbers_are_printed_as_the_c_library_prints_them() {
    const FLOATS: [f64; 9] = [0.0, -0.0, 0.5, 2.5, 1e-5, 123456.5, 5e-324, f64::INFINITY, f64::NAN];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let flags: String = "-+ #0".chars().filter(|_| random.u8(..4) == 0).collect();
        let width = if random.bool() { random.u8(1..24).to_string() } else { String::new() };
        let precision = if random.bool() { format!(".{}", random.u8(..18)) } else { String::new() };
        let (scalar, modifier) =
            random.choice([(Int, ""), (Int, "hh"), (Int, "h"), (Long, "l"), (Double, ""), (Double, "l")]).unwrap();
        let (conversions, bits) = match (scalar, random.u8(..3)) {
            (Double, 0) => ("fFeEgGaA", random.choice(FLOATS).unwrap().to_bits()),
            (Double, 1) => ("fFeEgGaA", (f64::from(random.i16(..)) / 64.0).to_bits()),
            (Double, _) => ("fFeEgGaA", random.u64(..)),
            _ => ("diouxX", random.u64(..) >> random.u32(..64)),
        };
        let conversion = random.choice(conversions.as_bytes()).map(|&byte| char::from(byte)).unwrap();
        let text = format!("[%{flags}{width}{precision}{modifier}{conversion}]");
        assert_eq!(
            format(&text, &[CType::Scalar(scalar)], &[bits]),
            Ok(c_library(&text, scalar, bits)),
            "{text} {bits:#x}"
        );
    }
}

#[test]
fn vectors_strings_and_stars() {
    let int = CType::Scalar(Int);
    let string = CType::pointer(CType::Scalar(Char), Space::Constant, Qualifiers::default());
    let floats = [1.5f32, -2.0].map(|value| value.to_bits().into());
    assert_eq!(format("%5.1v2hlf|", &[CType::Vector(Float, 2)], &floats).unwrap(), "  1.5, -2.0|");
    assert_eq!(format("%v2hg", &[CType::Vector(Half, 2)], &[0x3c00, 0xb800]).unwrap(), "1,-0.5");
    assert_eq!(
        format("%#v3hhx %v2d", &[CType::Vector(UChar, 3), CType::Vector(Short, 2)], &[1, 0, 255, 0xffff, 2]).unwrap(),
        "0x1,0,0xff -1,2"
    );
    assert_eq!(format("%-5.3s|%p %%", &[string.clone(), string], &[1, 0xbeef]).unwrap(), "ell  |0xbeef %");
    assert_eq!(
        format("%*.*d|%c\0%d", &[int.clone(), int.clone(), int.clone(), int], &[-4i32 as u64, 2, 7, 65]).unwrap(),
        "07  |A"
    );
}

#[test]
fn faulty_calls_are_named() {
    let error = |text, scalar| format(text, &[CType::Scalar(scalar)], &[0]).unwrap_err();
    assert_eq!(error("%n", Int), "<`%n` is not a valid conversion of printf>");
    assert_eq!(error("100%", Int), "100<`%` is not a valid conversion of printf>");
    assert!(error("%99999999999999999999d", Int).starts_with("<`%99999999999999999999d` is not a valid conversion"));
    assert_eq!(error("%d %u.", Int), "0 <printf has no argument for `%u`>.");
    assert_eq!(error("%s", Int), "<printf's `%s` cannot print an argument of type `int`>");
    assert_eq!(error("%d", Float), "<printf's `%d` cannot print an argument of type `float`>");
    assert_eq!(error("%v4hld", Int), "<printf's `%v4hld` cannot print an argument of type `int`>");
}
