//! How numbers, lists and the like become bytes. The rules are postcard's. The records are in [`crate::v1`].

use crate::error::Malformed;
use std::ops::Range;

pub type Decoded<T> = Result<T, Malformed>;

pub trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &[u8]) -> Decoded<Self>;

    /// These two let bytes be copied in bulk.
    fn put_all(items: &[Self], out: &mut Vec<u8>) {
        items.iter().for_each(|item| item.put(out));
    }

    fn take_all(input: &mut &[u8], count: usize) -> Decoded<Vec<Self>> {
        let mut items = Vec::new();
        for _ in 0..count {
            items.try_reserve(1).map_err(|_| "a record does not fit in this machine's memory")?;
            items.push(Self::take(input)?);
        }
        Ok(items)
    }
}

pub const ENDS_EARLY: Malformed = "a record ends early";

pub fn encode(value: &impl Wire) -> Vec<u8> {
    let mut out = Vec::new();
    value.put(&mut out);
    out
}

/// Bytes left over are the fields that a later release has added.
pub fn decode<T: Wire>(mut bytes: &[u8]) -> Decoded<T> {
    T::take(&mut bytes)
}

macro_rules! primitive {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) {
                postcard::to_io(self, out).expect("a vector takes any number of bytes");
            }

            fn take(input: &mut &[u8]) -> Decoded<Self> {
                let value;
                (value, *input) = postcard::take_from_bytes(input).map_err(|_| "a number or a text is malformed")?;
                Ok(value)
            }
        }
    )*};
}

primitive!(bool, u32, u64, usize, i32, i64, String);

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        input.split_off_first().copied().ok_or(ENDS_EARLY)
    }

    fn put_all(items: &[Self], out: &mut Vec<u8>) {
        out.extend_from_slice(items);
    }

    fn take_all(input: &mut &[u8], count: usize) -> Decoded<Vec<Self>> {
        input.split_off(..count).map(Vec::from).ok_or(ENDS_EARLY)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        T::put_all(self, out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        let count = usize::take(input)?;
        T::take_all(input, count)
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    fn put(&self, out: &mut Vec<u8>) {
        T::put_all(self, out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        T::take_all(input, N)?.try_into().map_err(|_| ENDS_EARLY)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        T::put_all(self.as_slice(), out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        Ok((A::take(input)?, B::take(input)?))
    }
}

impl<T: Wire> Wire for Range<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.start.put(out);
        self.end.put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        Ok(T::take(input)?..T::take(input)?)
    }
}

/// A last field of a payload that earlier releases did not write. It is the default where it is absent.
#[derive(Default)]
pub struct Added<T>(pub T);

impl<T: Wire + Default> Wire for Added<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        if input.is_empty() { Ok(Self::default()) } else { T::take(input).map(Self) }
    }
}
