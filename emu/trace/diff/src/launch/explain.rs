//! Looks for a correct device that gives each differing element the value that the real one gave it.

use super::choices::Choice;
use super::order::Order;
use super::rewrite::{has_operation, reached};
use super::rounding::Errors;
use super::spread::{Fit, Spread};
use super::variant::{Runner, Variant};
use crate::elements::Leaf;
use crate::target::Traits;
use crate::window::Window;
use crate::{Result, Verdict};
use rustc_hash::FxHashMap;
use wavegrind_command::Argument;
use wavegrind_ir::{FloatOptions, Op, Scalar, Service};

/// How many runs with other roundings it takes to find that most elements are out of their reach.
pub const FEWEST_ROUNDS: u32 = 16;
/// How many it takes to find that of any one element, among so many that some are unlucky.
const THOROUGH_ROUNDS: u32 = 64;
/// How many are tried while runs come near to all.
pub const MOST_ROUNDS: u32 = 160;

/// Why an element has its value, from the most harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Rounding,
    /// An order gave the device's bytes.
    OrderFound,
    /// The device keeps what all orders keep.
    InvariantsKept,
    /// It is a sum of floats, whose terms came in another order.
    Reassociated,
    /// A choice gave the device's value.
    Chosen(Choice),
    /// It depends on this, and nothing that was tried gave the device's value.
    DependsOn(&'static str),
    /// The device does not keep this, which all orders keep.
    InvariantBroken(&'static str),
    Unexplained,
}

impl Reason {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Rounding => Verdict::Rounding,
            Self::OrderFound | Self::InvariantsKept | Self::Reassociated => Verdict::Order,
            Self::Chosen(_) => Verdict::ImplementationDefined,
            Self::DependsOn(_) => Verdict::Inconclusive,
            Self::InvariantBroken(_) | Self::Unexplained => Verdict::DeviceFault,
        }
    }

    pub fn message(self) -> String {
        match self {
            Self::Rounding => "its results differ by no more than its arithmetic allows".into(),
            Self::OrderFound => "its results are those of another order of its atomics".into(),
            Self::InvariantsKept => "its results differ as other orders of its atomics make them differ".into(),
            Self::Reassociated => "its results differ as sums do whose terms come in another order".into(),
            Self::Chosen(choice) => format!("its results are those of a device that differs in {}", choice.subject()),
            Self::DependsOn(subject) => format!(
                "its results differ where they depend on {subject}, but no run gave the device's values: \
                 wavegrind cannot tell whether they are right"
            ),
            Self::InvariantBroken(invariant) => {
                format!("its results differ, and every order of its atomics that was tried keeps {invariant}")
            }
            Self::Unexplained => "its results differ, and the launch has no finding".into(),
        }
    }
}

/// An element that is not as the emulator has it.
#[derive(Clone, Copy)]
pub struct Element {
    /// The number of its window.
    pub window: usize,
    pub leaf: Leaf,
    pub reason: Reason,
}

impl Element {
    pub fn is_excused(&self) -> bool {
        self.reason.verdict().passes()
    }
}

/// A launch, with the results of a device.
pub struct Explainer<'a> {
    pub runner: &'a Runner<'a>,
    /// One for each of the runner's regions.
    pub windows: &'a [Window],
    pub device: Traits,
    pub most_rounds: u32,
}

impl Explainer<'_> {
    /// The elements in which the device departs from some results of the emulator, with no reason yet.
    pub fn departures(&self, results: &[Vec<u8>]) -> Vec<Element> {
        let of_window = |(number, (window, bytes)): (usize, (&Window, &Vec<u8>))| {
            let leaves = window.leaves_between(bytes, &window.actual).into_iter();
            leaves.map(move |leaf| Element { window: number, leaf, reason: Reason::Unexplained })
        };
        self.windows.iter().zip(results).enumerate().flat_map(of_window).collect()
    }

    pub fn bits(&self, results: &[Vec<u8>], element: &Element) -> u64 {
        self.windows[element.window].defined_bits(&results[element.window], element.leaf)
    }

    pub fn actual(&self, element: &Element) -> u64 {
        let window = &self.windows[element.window];
        window.defined_bits(&window.actual, element.leaf)
    }

    pub fn has_operation(&self, wanted: impl Fn(&Op) -> bool) -> Result<bool> {
        let (module, kernel) = self.runner.kernel()?;
        Ok(has_operation(&module, kernel, wanted))
    }

    fn has_option(&self, wanted: impl Fn(FloatOptions) -> bool) -> Result<bool> {
        let (module, kernel) = self.runner.kernel()?;
        Ok(reached(&module, kernel).into_iter().any(|id| wanted(module.functions[id].float_options)))
    }

    /// Judges the departures from `results`, which the emulator gave in this order, by their rounding alone.
    pub fn by_rounding(&self, order: Option<&Order>, results: &[Vec<u8>]) -> Result<Vec<Element>> {
        let mut elements = self.departures(results);
        let fits = self.fit(Variant { order, ..Variant::default() }, results, &elements)?;
        // NaNs are all alike when arithmetic makes them, but a copy must keep their bits.
        let computes = self.has_operation(may_make_nans)?;
        for (element, fit) in elements.iter_mut().zip(fits) {
            element.reason = match fit {
                Fit::Exact if !computes => Reason::Unexplained,
                Fit::Exact | Fit::Rounded => Reason::Rounding,
                Fit::Doubtful => Reason::DependsOn("its rounding"),
                Fit::Unexplained => Reason::Unexplained,
            };
        }
        Ok(elements)
    }

    /// As [`Self::by_rounding`], and then by each choice that the device is free to make.
    pub fn by_rounding_and_choices(&self, order: Option<&Order>, results: &[Vec<u8>]) -> Result<Vec<Element>> {
        let mut elements = self.by_rounding(order, results)?;
        for choice in Choice::ALL {
            if !elements.iter().all(Element::is_excused) && self.is_open(choice)? {
                self.try_choice(Variant { choice: Some(choice), order, ..Variant::default() }, results, &mut elements)?;
            }
        }
        let doubles_may_flush = self.has_option(|options| options.denorms_are_zero)?;
        let floats_may_flush = doubles_may_flush || self.device.flushes_denormals;
        let assumes_finite = self.has_option(|options| options.finite_math_only)?;
        let may_regroup = self.has_option(|options| options.unsafe_math)?;
        for element in elements.iter_mut().filter(|element| !element.is_excused()) {
            let leaf = element.leaf;
            let expected = self.bits(results, element);
            // A device may also flush in operations in which the emulator does not.
            let may_flush = if leaf.scalar == Scalar::Double { doubles_may_flush } else { floats_may_flush };
            if may_flush && leaf.is_denormal(expected) && leaf.value(self.actual(element)) == 0.0 {
                element.reason = Reason::Chosen(Choice::Denormals);
            } else if assumes_finite && !leaf.value(expected).is_finite() {
                element.reason = Reason::DependsOn("an infinity or a NaN, which its build options rule out");
            } else if may_regroup && leaf.is_near(expected, self.actual(element)) {
                // No run undoes a compensated sum, for example, as a compiler may.
                element.reason = Reason::DependsOn("how a compiler rewrites its formulas for relaxed maths");
            }
        }
        // The values that choices have explained may have ended the runs with other roundings early.
        if elements.iter().any(|element| matches!(element.reason, Reason::Chosen(_))) {
            let open = Vec::from_iter(elements.extract_if(.., |element| !element.is_excused()));
            let fits = self.fit(Variant { order, ..Variant::default() }, results, &open)?;
            let settle =
                |(own, fit)| if fit == Fit::Rounded { Element { reason: Reason::Rounding, ..own } } else { own };
            elements.extend(open.into_iter().zip(fits).map(settle));
        }
        Ok(elements)
    }

    /// Whether the device may have made a choice otherwise than the emulator.
    fn is_open(&self, choice: Choice) -> Result<bool> {
        let own = &self.runner.profile()?.compute;
        Ok(match choice {
            Choice::Denormals => {
                own.flush_denormals
                    || self.device.flushes_denormals
                    || self.has_option(|options| options.denorms_are_zero)?
            }
            Choice::Width => self.device.wavefront_width != Some(own.wavefront_width),
            _ => true,
        })
    }

    fn try_choice(&self, variant: Variant, results: &[Vec<u8>], elements: &mut [Element]) -> Result<()> {
        let Some(choice) = variant.choice else { return Ok(()) };
        let chosen = self.runner.run(variant, None)?;
        let chosen = chosen.as_deref().unwrap_or(results);
        let depends = |element: &Element| {
            let is_address = choice == Choice::Addresses && element.leaf.is_pointer;
            is_address || self.bits(chosen, element) != self.bits(results, element)
        };
        let open = Vec::from_iter(elements.iter_mut().filter(|element| !element.is_excused() && depends(element)));
        let copies = Vec::from_iter(open.iter().map(|element| **element));
        let is_explained = match choice {
            Choice::Addresses => self.relocated(results, &copies)?,
            _ => self.fit(variant, chosen, &copies)?.into_iter().map(|fit| fit <= Fit::Rounded).collect(),
        };
        // Only a width that is known rules out the outcomes that were not tried.
        let has_tried_all = choice == Choice::Width && self.device.wavefront_width.is_some();
        for (element, is_explained) in open.into_iter().zip(is_explained) {
            if is_explained {
                element.reason = Reason::Chosen(choice);
            } else if !has_tried_all {
                element.reason = Reason::DependsOn(choice.subject());
            }
        }
        Ok(())
    }

    /// For each element, whether it is an address in an argument that the device has moved as a whole.
    fn relocated(&self, results: &[Vec<u8>], elements: &[Element]) -> Result<Vec<bool>> {
        let mut objects = Vec::new();
        for argument in &self.runner.launch.arguments {
            if let &Argument::Memory { memory, .. } = argument {
                objects.push(self.runner.stage.machine.region(memory)?.storage);
            }
        }
        let mut distances = FxHashMap::default();
        let mut is_relocated = |element: &Element| {
            let mask = element.leaf.scalar.value_type().mask();
            let expected = self.bits(results, element);
            let actual = self.actual(element);
            let object =
                objects.iter().position(|own| expected.wrapping_sub(own.address()) & mask <= own.size() as u64);
            let distance = actual.wrapping_sub(expected) & mask;
            let is_plausible = element.leaf.size() >= 4 && actual != 0 && distance.is_multiple_of(4);
            is_plausible
                && object.is_some_and(|object| *distances.entry((object, mask)).or_insert(distance) == distance)
        };
        Ok(elements.iter().map(&mut is_relocated).collect())
    }

    /// How well each element fits the roundings of a variant, which gave `center` with no errors.
    fn fit(&self, variant: Variant, center: &[Vec<u8>], elements: &[Element]) -> Result<Vec<Fit>> {
        let spread = |element: &Element| Spread::new(element.leaf, self.bits(center, element), self.actual(element));
        let mut open = Vec::from_iter(elements.iter().map(spread).enumerate());
        let mut fits = vec![Fit::Unexplained; elements.len()];
        for round in 0.. {
            open.retain(|(index, spread)| {
                fits[*index] = spread.fit();
                fits[*index] > Fit::Rounded
            });
            let far = open.iter().filter(|&&(index, _)| fits[index] == Fit::Unexplained).count();
            let is_worthwhile = match round {
                ..FEWEST_ROUNDS => true,
                FEWEST_ROUNDS..THOROUGH_ROUNDS => far <= elements.len() / 2 + 16,
                _ => far == 0,
            };
            if open.is_empty() || round == self.most_rounds || !is_worthwhile {
                break;
            }
            let errors = Errors::of_round(round);
            match self.runner.run(Variant { errors: Some(errors), ..variant }, None)? {
                Some(results) => open.iter_mut().for_each(|(index, spread)| {
                    spread.add(self.bits(&results, &elements[*index]), errors.is_magnified())
                }),
                // A loop that waits for its errors to shrink may never end with these.
                None if round < FEWEST_ROUNDS => {}
                None => break,
            }
        }
        Ok(fits)
    }
}

fn may_make_nans(op: &Op) -> bool {
    use wavegrind_ir::{Binary::*, Convert, Unary};
    match op {
        Op::Binary(op) => matches!(op, FAdd | FSub | FMul | FDiv | FMin | FMax),
        Op::Unary(op) => !matches!(op, Unary::Not | Unary::LeadingZeros | Unary::TrailingZeros | Unary::Popcount),
        Op::Service(service) => {
            matches!(service, Service::ImageRead(_) | Service::ImageWrite(_) | Service::Collective(..))
        }
        // `nan` puts its result together from bits.
        Op::Convert(conversion) => matches!(conversion, Convert::FloatToFloat | Convert::Bitcast),
        Op::Fma | Op::Library(_) => true,
        _ => false,
    }
}
