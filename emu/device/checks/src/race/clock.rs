//! A vector clock for millions of work-items.
//!
//! A lock or a chain of flags hands all that one work-item knows to the next, so copying clocks would take quadratic
//! time. These are persistent Patricia trees (Okasaki and Gill, "Fast Mergeable Integer Maps"): a copy is a pointer, and
//! a join visits only the parts that differ.

use std::sync::Arc;

/// For each key, an epoch. Those that it lacks have 0.
#[derive(Clone, Default)]
pub struct VectorClock(Option<Arc<Node>>);

struct Node {
    /// The bits above `bit` that all its keys have. A leaf has its whole key here.
    prefix: u64,
    /// The bit that tells its two halves apart, or 0 for a leaf.
    bit: u64,
    body: Body,
}

enum Body {
    Epoch(u64),
    Halves([Arc<Node>; 2]),
}

impl VectorClock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub fn get(&self, key: u64) -> u64 {
        let Some(mut node) = self.0.as_deref() else { return 0 };
        loop {
            match &node.body {
                Body::Halves(halves) => node = &halves[node.half_of(key)],
                &Body::Epoch(epoch) => return if node.prefix == key { epoch } else { 0 },
            }
        }
    }

    /// It is quick if the two are the same already.
    #[inline]
    pub fn assign(&mut self, other: &Self) {
        if !self.is(other) {
            *self = other.clone();
        }
    }

    /// Whether both are one tree, and not just equal.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Raises one key's epoch.
    pub fn raise(&mut self, key: u64, epoch: u64) {
        self.join(&Self(Some(Arc::new(Node { prefix: key, bit: 0, body: Body::Epoch(epoch) }))));
    }

    /// Raises each epoch to the other clock's.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (Some(own), Some(other)) if !Arc::ptr_eq(own, other) => self.0 = Some(join(own, other)),
            (None, _) => *self = other.clone(),
            _ => {}
        }
    }
}

/// Remembers one join. The lanes of a wavefront mostly make the same, and then share its result.
#[derive(Default)]
pub struct JoinCache {
    operands: [VectorClock; 2],
    result: VectorClock,
}

impl JoinCache {
    #[inline]
    pub fn join(&mut self, own: &mut VectorClock, other: &VectorClock) {
        if other.is_empty() {
            return;
        }
        if !own.is(&self.operands[0]) || !other.is(&self.operands[1]) {
            self.result.assign(own);
            self.result.join(other);
            self.operands = [own.clone(), other.clone()];
        }
        own.assign(&self.result);
    }
}

impl Node {
    fn half_of(&self, key: u64) -> usize {
        usize::from(key & self.bit != 0)
    }

    fn encloses(&self, other: &Self) -> bool {
        self.bit > other.bit && above(other.prefix, self.bit) == self.prefix
    }
}

fn above(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

/// Where the two are equal it keeps `b`'s nodes, so that clocks which meet come to share them.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    let is_same_range = (a.prefix, a.bit) == (b.prefix, b.bit);
    match (&a.body, &b.body) {
        _ if Arc::ptr_eq(a, b) => b.clone(),
        (Body::Epoch(in_a), Body::Epoch(in_b)) if is_same_range => if in_a > in_b { a } else { b }.clone(),
        (Body::Halves(in_a), Body::Halves(in_b)) if is_same_range => {
            with_halves([0, 1].map(|half| join(&in_a[half], &in_b[half])), &[b, a])
        }
        (Body::Halves(halves), _) if a.encloses(b) => with_halves(
            [0, 1].map(|half| if half == a.half_of(b.prefix) { join(&halves[half], b) } else { halves[half].clone() }),
            &[a],
        ),
        (_, Body::Halves(halves)) if b.encloses(a) => with_halves(
            [0, 1].map(|half| if half == b.half_of(a.prefix) { join(a, &halves[half]) } else { halves[half].clone() }),
            &[b],
        ),
        _ => {
            let bit = 1 << (a.prefix ^ b.prefix).ilog2();
            let halves = if a.prefix & bit == 0 { [a, b] } else { [b, a] };
            Arc::new(Node { prefix: above(a.prefix, bit), bit, body: Body::Halves(halves.map(Arc::clone)) })
        }
    }
}

/// The first of `known` that has these halves, or else a new node with their range.
fn with_halves(halves: [Arc<Node>; 2], known: &[&Arc<Node>]) -> Arc<Node> {
    let has_them = |node: &Node| matches!(&node.body, Body::Halves(own) if (0..2).all(|half| Arc::ptr_eq(&own[half], &halves[half])));
    match known.iter().find(|node| has_them(node)) {
        Some(&node) => node.clone(),
        None => Arc::new(Node { prefix: known[0].prefix, bit: known[0].bit, body: Body::Halves(halves) }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[test]
    fn it_agrees_with_plain_maps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let keys = Vec::from_iter((0..40).map(|_| rng.u64(..) >> rng.u32(..64)));
        let mut clocks = vec![(VectorClock::default(), BTreeMap::<u64, u64>::new()); 6];
        for step in 0..2000 {
            let (other, other_map) = clocks[rng.usize(..6)].clone();
            let (clock, map) = &mut clocks[rng.usize(..6)];
            let raised = if rng.bool() {
                clock.join(&other);
                other_map
            } else {
                let key = keys[rng.usize(..keys.len())];
                let epoch = rng.u64(1..step + 2);
                clock.raise(key, epoch);
                BTreeMap::from([(key, epoch)])
            };
            for (key, epoch) in raised {
                map.entry(key).and_modify(|known| *known = epoch.max(*known)).or_insert(epoch);
            }
            assert!(keys.iter().all(|&key| clock.get(key) == map.get(&key).copied().unwrap_or(0)), "step {step}");
        }
    }
}
