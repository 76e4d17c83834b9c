//! NumPy's .npy files.

use crate::array;
use crate::buffer::Buffer;
use crate::element::{Element, Number};
use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};
use wavegrind_ir::{Scalar, little_endian};

pub(super) const SIGNATURE: &[u8] = b"\x93NUMPY";

/// The limit on the numbers in one record of a structured array.
const MAX_FIELDS: usize = 1 << 20;

/// NumPy's name for the type of the element's numbers, such as `<f4`.
pub fn descriptor(element: &Element) -> Result<String> {
    let scalar = element.components[0].scalar;
    let uniform = element.components.iter().all(|component| component.scalar == scalar);
    ensure!(uniform, "`{element}` mixes types, so it cannot be saved for NumPy; save it as text or raw bytes");
    let class = match scalar {
        _ if scalar.is_float() => 'f',
        _ if scalar.is_signed_integer() => 'i',
        _ => 'u',
    };
    Ok(format!("{}{class}{}", if scalar.size() == 1 { '|' } else { '<' }, scalar.size()))
}

/// One number of an array's item. A plain item has one, a complex one two, and a record any number.
#[derive(Clone, Copy)]
struct Field {
    offset: usize,
    scalar: Scalar,
    is_big_endian: bool,
}

impl Field {
    fn bits(self, item: &[u8]) -> u64 {
        let size = self.scalar.size() as usize;
        let bits = little_endian(&item[self.offset..][..size]);
        if self.is_big_endian { bits.swap_bytes() >> (64 - 8 * size) } else { bits }
    }
}

/// The type of a plain item's numbers, and how many it has.
fn scalars(ty: &TypeStr) -> Result<(Scalar, usize)> {
    use Scalar::*;
    let (choices, count): (&[Scalar], usize) = match ty.type_char() {
        TypeChar::Int => (&[Char, Short, Int, Long], 1),
        TypeChar::Uint | TypeChar::Bool => (&[UChar, UShort, UInt, ULong], 1),
        TypeChar::Float => (&[Half, Float, Double], 1),
        TypeChar::Complex => (&[Float, Double], 2),
        // The padding of a record.
        TypeChar::RawData => return Ok((UChar, 0)),
        _ => (&[], 0),
    };
    let scalar = choices.iter().find(|scalar| scalar.size() * count as u64 == ty.size_field());
    Ok((*scalar.with_context(|| format!("it holds '{ty}', which is no number type of OpenCL"))?, count))
}

/// Adds the fields of a type that lies at `offset`, and returns where it ends.
fn add_fields(dtype: &DType, offset: usize, fields: &mut Vec<Field>) -> Result<usize> {
    match dtype {
        DType::Plain(ty) => {
            let (scalar, count) = scalars(ty)?;
            let is_big_endian = ty.endianness() == Endianness::Big;
            let field = |index| Field { offset: offset + index * scalar.size() as usize, scalar, is_big_endian };
            fields.extend((0..count).map(field));
            ensure!(fields.len() <= MAX_FIELDS, "its records are too large");
            Ok(offset + ty.size_field() as usize)
        }
        DType::Array(_, inner) if inner.num_bytes() == Some(0) => Ok(offset),
        DType::Array(length, inner) => (0..*length).try_fold(offset, |offset, _| add_fields(inner, offset, fields)),
        DType::Record(members) => {
            members.iter().try_fold(offset, |offset, member| add_fields(&member.dtype, offset, fields))
        }
    }
}

/// Where an item lies in the file, given its place in C order.
fn position(header: &NpyHeader, mut index: usize) -> usize {
    if header.order() == Order::C {
        return index;
    }
    let mut position = 0;
    for (&length, &stride) in header.shape().iter().zip(header.strides()).rev() {
        position += index % length as usize * stride as usize;
        index /= length as usize;
    }
    position
}

/// The array's numbers in C order, whatever the order in the file, as the buffer's elements.
pub(super) fn read(mut file: &[u8], buffer: Buffer) -> Result<Vec<u8>> {
    let header = NpyHeader::from_reader(&mut file).context("it is not a .npy file that can be read")?;
    let dtype = header.dtype();
    ensure!(!dtype.uses_pickled_array(), "it holds Python objects; save an array of numbers");
    let items = header.shape().iter().try_fold(1usize, |items, &length| items.checked_mul(length as usize));
    let items = items.context("its shape is too large")?;
    let item_size = dtype.num_bytes().unwrap_or(0);
    ensure!(items > 0 && item_size > 0, "its array is empty");
    let present = file.len() / item_size;
    ensure!(present >= items, "it holds {present} of its {items} numbers");
    ensure!(file.len() == items * item_size, "it has more after its array; save one array in each .npy file");

    let mut fields = Vec::new();
    add_fields(&dtype, 0, &mut fields)?;
    let element = buffer.element;
    let is_complex = matches!(&dtype, DType::Plain(ty) if ty.type_char() == TypeChar::Complex);
    if fields.is_empty() || (is_complex && !element.components.len().is_multiple_of(2)) {
        bail!("it holds {}, which does not make elements of `{element}`", dtype.descr());
    }
    let shape = Vec::from_iter(header.shape().iter().map(|&length| length as usize).chain([fields.len()]));
    array::fill(buffer, &shape, |index, component, bytes| {
        let field = fields[index % fields.len()];
        let bits = field.bits(&file[position(&header, index / fields.len()) * item_size..]);
        if field.scalar == component.scalar {
            component.write_bits(bits, bytes);
            return Ok(());
        }
        component.write_data(Number::of_bits(field.scalar, bits), bytes).with_context(|| format!("number {index}"))
    })
}

/// An array with a row for each element. npyz writes only typed data, and these are bytes already.
pub fn write(bytes: &[u8], element: &Element) -> Result<Vec<u8>> {
    const VERSION: &[u8] = &[1, 0];
    const HEADER_BYTES: u16 = 128 - (SIGNATURE.len() + VERSION.len() + size_of::<u16>()) as u16;

    let count = bytes.len() / element.size;
    let columns = Some(element.components.len()).filter(|&columns| columns > 1).map(|columns| columns.to_string());
    let shape = format!("({count},{})", columns.unwrap_or_default());
    let header = format!("{{'descr': '{}', 'fortran_order': False, 'shape': {shape}}}", descriptor(element)?);
    let header = format!("{header:0$}\n", usize::from(HEADER_BYTES) - 1);
    let mut file = [SIGNATURE, VERSION, &HEADER_BYTES.to_le_bytes(), header.as_bytes()].concat();
    file.extend(element.repeated(count).flat_map(|component| &bytes[component.range()]));
    Ok(file)
}
