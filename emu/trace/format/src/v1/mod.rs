//! Version 1 of the format: each record's fields and tags, in order.
//!
//! **These types are frozen.** Nested records have no lengths, so any change to one would misread every stored
//! trace. They name no type of the rest of the program, which is therefore free to change: a record that no longer
//! fits its live type stops compiling, and then gets a [`Stores`] written by hand. Only an enumeration may grow,
//! by a variant with a new tag.

use crate::wire::{self, Decoded, Wire};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// A frozen type that stands in a file for a live one.
pub trait Stores<Live>: Wire {
    fn freeze(live: &Live) -> Self;
    fn thaw(self) -> Decoded<Live>;
}

/// A live type that is a whole payload.
pub trait Payload: Sized {
    type Frozen: Stores<Self>;

    fn encode(&self) -> Vec<u8> {
        wire::encode(&Self::Frozen::freeze(self))
    }

    fn decode(bytes: &[u8]) -> Decoded<Self> {
        wire::decode::<Self::Frozen>(bytes)?.thaw()
    }
}

/// A structure: its fields, in this order. With `for`, it stores a live type that has the same fields.
macro_rules! record {
    ($($(#[$doc:meta])* struct $name:ident $(for $live:path)? { $($field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        pub struct $name {
            $(pub $field: $type),*
        }

        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::wire::Wire::put(&self.$field, out);)*
            }

            fn take(input: &mut &[u8]) -> Decoded<Self> {
                Ok(Self { $($field: $crate::wire::Wire::take(input)?),* })
            }
        }

        record!(@stores $name [$($live)?] $($field)*);
    )*};
    (@stores $name:ident [] $($field:ident)*) => {};
    (@stores $name:ident [$live:path] $($field:ident)*) => {
        impl Stores<$live> for $name {
            fn freeze(live: &$live) -> Self {
                Self { $($field: Stores::freeze(&live.$field)),* }
            }

            fn thaw(self) -> Decoded<$live> {
                type Live = $live;
                Ok(Live { $($field: self.$field.thaw()?),* })
            }
        }
    };
}

/// An enumeration: a variant's tag, and then its fields.
macro_rules! choice {
    ($(enum $name:ident for $live:path {
        $($tag:literal => $variant:ident $(($inner:ident: $inner_type:ty))? $({ $($field:ident: $type:ty),* })?),* $(,)?
    })*) => {$(
        pub enum $name {
            $($variant $(($inner_type))? $({ $($field: $type),* })?),*
        }

        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {$(
                    Self::$variant $(($inner))? $({ $($field),* })? => {
                        out.push($tag);
                        $($crate::wire::Wire::put($inner, out);)?
                        $($($crate::wire::Wire::put($field, out);)*)?
                    }
                )*}
            }

            fn take(input: &mut &[u8]) -> Decoded<Self> {
                match <u8 as $crate::wire::Wire>::take(input)? {
                    $($tag => {
                        $(let $inner = $crate::wire::Wire::take(input)?;)?
                        Ok(Self::$variant $(($inner))? $({ $($field: $crate::wire::Wire::take(input)?),* })?)
                    })*
                    _ => Err(concat!("this release knows no such kind of ", stringify!($name))),
                }
            }
        }

        impl Stores<$live> for $name {
            fn freeze(live: &$live) -> Self {
                type Live = $live;
                match live {$(
                    Live::$variant $(($inner))? $({ $($field),* })? => {
                        Self::$variant $((Stores::freeze($inner)))? $({ $($field: Stores::freeze($field)),* })?
                    }
                )*}
            }

            fn thaw(self) -> Decoded<$live> {
                type Live = $live;
                Ok(match self {$(
                    Self::$variant $(($inner))? $({ $($field),* })? => {
                        Live::$variant $(($inner.thaw()?))? $({ $($field: $field.thaw()?),* })?
                    }
                )*})
            }
        }
    )*};
}

mod command;
mod facts;
mod finding;
mod model;

macro_rules! stores_itself {
    ($($type:ty),*) => {$(
        impl Stores<Self> for $type {
            fn freeze(live: &Self) -> Self {
                live.to_owned()
            }

            fn thaw(self) -> Decoded<Self> {
                Ok(self)
            }
        }
    )*};
}

stores_itself!(bool, u8, u32, u64, usize, i32, String, Range<u64>, Range<i64>, [u32; 3], [u32; 4], [u64; 3], [u64; 4]);

impl Stores<Arc<str>> for String {
    fn freeze(live: &Arc<str>) -> Self {
        live.to_string()
    }

    fn thaw(self) -> Decoded<Arc<str>> {
        Ok(self.into())
    }
}

impl<Live, Frozen: Stores<Live>> Stores<Vec<Live>> for Vec<Frozen> {
    fn freeze(live: &Vec<Live>) -> Self {
        live.iter().map(Frozen::freeze).collect()
    }

    fn thaw(self) -> Decoded<Vec<Live>> {
        self.into_iter().map(Frozen::thaw).collect()
    }
}

impl<Live, Frozen: Stores<Live>> Stores<Option<Live>> for Option<Frozen> {
    fn freeze(live: &Option<Live>) -> Self {
        live.as_ref().map(Frozen::freeze)
    }

    fn thaw(self) -> Decoded<Option<Live>> {
        self.map(Frozen::thaw).transpose()
    }
}

impl<LiveA, LiveB, A: Stores<LiveA>, B: Stores<LiveB>> Stores<(LiveA, LiveB)> for (A, B) {
    fn freeze((a, b): &(LiveA, LiveB)) -> Self {
        (A::freeze(a), B::freeze(b))
    }

    fn thaw(self) -> Decoded<(LiveA, LiveB)> {
        Ok((self.0.thaw()?, self.1.thaw()?))
    }
}

impl Stores<BTreeMap<String, Vec<u8>>> for Vec<(String, Vec<u8>)> {
    fn freeze(live: &BTreeMap<String, Vec<u8>>) -> Self {
        live.clone().into_iter().collect()
    }

    fn thaw(self) -> Decoded<BTreeMap<String, Vec<u8>>> {
        Ok(self.into_iter().collect())
    }
}
