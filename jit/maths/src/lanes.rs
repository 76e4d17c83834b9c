//! Turns functions of one lane into entry points over lane arrays.

#![allow(unsafe_code)]

use wavegrind_ir::{LaneFunction, MAX_LANES, Type, lanes_of, little_endian};

/// Lanes that are computed together: one AVX-512 register of floats.
const CHUNK: usize = 16;

/// The Rust type of one lane of an operand.
pub trait Lane: Copy + Default {
    const TYPE: Type;
}

/// A lane of `half` bits.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct HalfLane(pub u32);

/// A lane of `Bool`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct BoolLane(pub u32);

macro_rules! lane_types {
    ($($lane:ty: $ty:ident),*) => {$(
        impl Lane for $lane {
            const TYPE: Type = Type::$ty;
        }
    )*};
}

lane_types!(f32: F32, f64: F64, i32: I32, u32: I32, u64: I64, HalfLane: I16, BoolLane: Bool);

/// One lane of all the arguments, or of all the results.
pub trait Row: Copy + Default {
    const TYPES: &'static [Type];

    /// # Safety
    /// `arrays` lists a lane array for each of `TYPES`, and `lane` is below [`MAX_LANES`].
    unsafe fn read(arrays: *const *mut u8, lane: usize) -> Self;

    /// # Safety
    /// As for `read`.
    unsafe fn write(self, arrays: *const *mut u8, lane: usize);
}

impl<T: Lane> Row for T {
    const TYPES: &'static [Type] = &[T::TYPE];

    #[inline(always)]
    unsafe fn read(arrays: *const *mut u8, lane: usize) -> Self {
        // SAFETY: the caller's promise; any bits are a valid lane.
        unsafe { arrays.read().cast::<T>().add(lane).read() }
    }

    #[inline(always)]
    unsafe fn write(self, arrays: *const *mut u8, lane: usize) {
        // SAFETY: the caller's promise.
        unsafe { arrays.read().cast::<T>().add(lane).write(self) }
    }
}

macro_rules! tuple_row {
    ($($name:ident $index:tt),*) => {
        impl<$($name: Lane),*> Row for ($($name,)*) {
            const TYPES: &'static [Type] = &[$($name::TYPE),*];

            #[inline(always)]
            unsafe fn read(arrays: *const *mut u8, lane: usize) -> Self {
                // SAFETY: the caller's promise covers each element's array.
                unsafe { ($($name::read(arrays.add($index), lane),)*) }
            }

            #[inline(always)]
            unsafe fn write(self, arrays: *const *mut u8, lane: usize) {
                // SAFETY: the caller's promise covers each element's array.
                unsafe { $(self.$index.write(arrays.add($index), lane);)* }
            }
        }
    };
}

tuple_row!(A 0, B 1);
tuple_row!(A 0, B 1, C 2);

/// The operands of a function from `A` to `R`.
pub struct Operands<A, R> {
    /// A copy of the caller's list, which the compiler can see that no result overwrites.
    arrays: [*mut u8; 4],
    pub mask: u64,
    rows: std::marker::PhantomData<(A, R)>,
}

impl<A: Row, R: Row> Operands<A, R> {
    /// # Safety
    /// The arguments follow the contract of [`wavegrind_ir::LaneEntry`] for these types while the result lives.
    #[inline(always)]
    pub unsafe fn new(list: *const *mut u8, mask: u64) -> Self {
        let mut arrays = [std::ptr::null_mut(); 4];
        let count = A::TYPES.len() + R::TYPES.len();
        // SAFETY: the list has an entry for each argument and result.
        arrays[..count].copy_from_slice(unsafe { std::slice::from_raw_parts(list, count) });
        Self { arrays, mask, rows: std::marker::PhantomData }
    }

    pub fn get(&self, lane: usize) -> A {
        assert!(lane < MAX_LANES);
        // SAFETY: `new` was promised the arrays, and the lane is in range.
        unsafe { A::read(self.arrays.as_ptr(), lane) }
    }

    pub fn set(&mut self, lane: usize, results: R) {
        assert!(lane < MAX_LANES);
        // SAFETY: `new` was promised the arrays, and the lane is in range.
        unsafe { results.write(self.arrays[A::TYPES.len()..].as_ptr(), lane) }
    }

    #[inline(never)]
    pub fn map_active(mut self, function: fn(A) -> R) {
        for lane in lanes_of(self.mask) {
            self.set(lane, function(self.get(lane)));
        }
    }

    /// Applies `fast` to every chunk that has an active lane, and leaves only the rare lanes active.
    #[inline(always)]
    pub fn map_chunks(&mut self, fast: impl Fn(A) -> R, is_rare: impl Fn(A) -> bool) {
        let mut rare = 0;
        for start in (0..MAX_LANES / CHUNK).map(|chunk| chunk * CHUNK) {
            if (self.mask >> start) as u16 == 0 {
                continue;
            }
            // SAFETY: every lane of a chunk is in range. A test in these loops would stop their vectorisation.
            let args = |offset| unsafe { A::read(self.arrays.as_ptr(), start + offset) };
            let mut results = [R::default(); CHUNK];
            for (offset, result) in results.iter_mut().enumerate() {
                *result = fast(args(offset));
            }
            let mut rare_in_chunk = 0u32;
            for offset in 0..CHUNK {
                rare_in_chunk |= u32::from(is_rare(args(offset))) << offset;
            }
            rare |= u64::from(rare_in_chunk) << start;
            for (offset, result) in results.into_iter().enumerate() {
                // SAFETY: as above.
                unsafe { result.write(self.arrays[A::TYPES.len()..].as_ptr(), start + offset) };
            }
        }
        self.mask &= rare;
    }
}

/// Calls a function as generated code does. Each argument and result is the bits of its lanes.
pub fn call(function: &LaneFunction, args: &[[u64; MAX_LANES]], mask: u64) -> Vec<[u64; MAX_LANES]> {
    #[derive(Clone, Copy)]
    #[repr(align(64))]
    struct LaneArray([u8; MAX_LANES * 8]);

    assert!(mask != 0 && args.len() == function.params.len(), "{function:?} is called wrongly");
    let size = |ty: &Type| if ty.is_wide() { 8 } else { 4 };
    let mut arrays = vec![LaneArray([0; _]); args.len() + function.results.len()];
    for ((array, lanes), ty) in arrays.iter_mut().zip(args).zip(function.params) {
        for (bytes, lane) in array.0.chunks_mut(size(ty)).zip(lanes) {
            bytes.copy_from_slice(&lane.to_le_bytes()[..size(ty)]);
        }
    }
    let list = Vec::from_iter(arrays.iter_mut().map(|array| array.0.as_mut_ptr()));
    // SAFETY: each argument and result has an aligned array of its own, with room for the widest lanes.
    unsafe { (function.entry)()(list.as_ptr(), mask) };
    let read = |(array, ty): (&LaneArray, &Type)| {
        std::array::from_fn(|lane| little_endian(&array.0[lane * size(ty)..][..size(ty)]))
    };
    arrays[args.len()..].iter().zip(function.results).map(read).collect()
}

/// An entry point that hands its [`Operands`] to `$body`.
macro_rules! entry_point {
    ($args:ty => $results:ty, $body:expr) => {{
        #[allow(unsafe_code)]
        unsafe extern "C" fn entry(list: *const *mut u8, mask: u64) {
            // SAFETY: the caller follows the contract, for the types that `lane_function!` declares.
            let operands = unsafe { $crate::lanes::Operands::<$args, $results>::new(list, mask) };
            ($body)(operands)
        }
        entry as wavegrind_ir::LaneEntry
    }};
}

macro_rules! lane_function {
    ($name:expr, $lanes:ident, $args:ty => $results:ty, $entry:expr) => {
        wavegrind_ir::LaneFunction {
            name: $name,
            params: <$args as $crate::lanes::Row>::TYPES,
            results: <$results as $crate::lanes::Row>::TYPES,
            lanes: wavegrind_ir::Lanes::$lanes,
            entry: || $entry,
        }
    };
}

/// A lane function that calls `$function` for each active lane.
macro_rules! scalar {
    ($name:expr, $args:ty => $results:ty, $function:expr) => {
        lane_function!($name, Independent, $args => $results, entry_point!($args => $results,
            |operands: $crate::lanes::Operands<$args, $results>| operands.map_active($function)))
    };
}

/// A lane function whose branch-free `$fast` the compiler vectorises. `$slow` redoes lanes that are `$rare`.
macro_rules! vector {
    ($name:expr, $args:ty => $results:ty, $fast:expr) => {
        vector!(@dispatch $name, $args => $results, |operands| {
            operands.map_chunks(#[inline(always)] |args| $fast(args), |_| false);
        })
    };
    ($name:expr, $args:ty => $results:ty, $fast:expr, $rare:expr, $slow:expr) => {
        vector!(@dispatch $name, $args => $results, |operands| {
            operands.map_chunks(#[inline(always)] |args| $fast(args), #[inline(always)] |args| $rare(args));
            if operands.mask != 0 {
                operands.map_active($slow);
            }
        })
    };
    (@dispatch $name:expr, $args:ty => $results:ty, |$operands:ident| $body:block) => {
        lane_function!($name, Independent, $args => $results, {
            #[inline(always)]
            fn run(mut $operands: $crate::lanes::Operands<$args, $results>) $body

            #[allow(unsafe_code)]
            let entry = wavegrind_simd::widest!(|list: *const *mut u8, mask: u64| {
                // SAFETY: the caller follows the contract, for the types that `lane_function!` declares.
                run(unsafe { $crate::lanes::Operands::new(list, mask) })
            });
            entry
        })
    };
}
