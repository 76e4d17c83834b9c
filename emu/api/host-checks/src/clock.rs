//! Which commands are sure to have ended before which, on any driver.
//!
//! Commands are numbered as they end, and strung on *chains*: each joins a chain whose last command surely came before
//! it. A vector clock holds the latest known command of each chain. One that knows all commands so far shrinks to one
//! number, so a program with one in-order queue has no chains at all.

use std::collections::{BTreeMap, BTreeSet};

/// A command that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch {
    /// The time of the chain's first command.
    chain: u64,
    time: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// Every command up to this time is known.
    floor: u64,
    /// Times above the floor, by chain.
    chains: BTreeMap<u64, u64>,
}

impl Clock {
    pub fn join(&mut self, other: &Self) {
        if other.floor > self.floor {
            self.floor = other.floor;
            self.chains.retain(|_, time| *time > other.floor);
        }
        for epoch in other.heads() {
            if !self.knows(epoch) {
                self.chains.insert(epoch.chain, epoch.time);
            }
        }
    }

    pub fn knows(&self, epoch: Epoch) -> bool {
        epoch.time <= self.floor || self.chains.get(&epoch.chain).is_some_and(|&time| time >= epoch.time)
    }

    fn heads(&self) -> impl DoubleEndedIterator<Item = Epoch> {
        self.chains.iter().map(|(&chain, &time)| Epoch { chain, time })
    }
}

/// All commands that have ended.
#[derive(Default)]
pub struct Chains {
    all: Clock,
    /// The time of each chain's last command. It outlasts a shrinking of `all`, so that older clocks can continue chains.
    ends: BTreeMap<u64, u64>,
    now: u64,
}

impl Chains {
    pub fn are_known_to(&self, clock: &Clock) -> bool {
        clock.floor >= self.now || clock.floor >= self.all.floor && self.all.heads().rev().all(|head| clock.knows(head))
    }

    /// Shrinks a clock to one number, if it knows all commands.
    pub fn simplify(&mut self, clock: &mut Clock) {
        if self.are_known_to(clock) {
            *clock = Clock { floor: self.now, chains: BTreeMap::new() };
            self.all = clock.clone();
        }
    }

    /// Adds a command that has ended, here and to its own clock.
    pub fn append(&mut self, own: &mut Clock) -> Epoch {
        let follows_all = self.are_known_to(own);
        self.now += 1;
        let time = self.now;
        if follows_all {
            *own = Clock { floor: time, chains: BTreeMap::new() };
            self.all = own.clone();
            self.ends.clear();
            return Epoch { chain: time, time };
        }
        let continued = own.heads().rev().find(|head| self.ends.get(&head.chain) == Some(&head.time));
        let chain = continued.map_or(time, |head| head.chain);
        own.chains.insert(chain, time);
        self.all.chains.insert(chain, time);
        self.ends.insert(chain, time);
        Epoch { chain, time }
    }
}

/// The serials of some commands that have ended, until a clock knows them.
#[derive(Default)]
pub struct Unseen {
    by_time: BTreeMap<u64, (Epoch, u64)>,
    by_chain: BTreeSet<Epoch>,
}

impl Unseen {
    pub fn insert(&mut self, epoch: Epoch, serial: u64) {
        self.by_time.insert(epoch.time, (epoch, serial));
        self.by_chain.insert(epoch);
    }

    /// In rising order.
    pub fn take_known(&mut self, clock: &Clock) -> Vec<u64> {
        let below_floor = self.by_time.range(..=clock.floor).map(|(_, &(epoch, _))| epoch);
        let on_chains = clock.heads().flat_map(|head| self.by_chain.range(Epoch { time: 0, ..head }..=head).copied());
        let mut serials = Vec::new();
        for epoch in Vec::from_iter(below_floor.chain(on_chains)) {
            self.by_chain.remove(&epoch);
            serials.extend(self.by_time.remove(&epoch.time).map(|(_, serial)| serial));
        }
        serials.sort_unstable();
        serials
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clocks_stay_small_while_the_host_sees_each_command_end() {
        let mut chains = Chains::default();
        let mut host = Clock::default();
        let mut barrier = Clock::default();
        for _ in 0..100 {
            for mut clock in vec![barrier.clone(); 10] {
                chains.append(&mut clock);
                barrier.join(&clock);
                host.join(&clock);
                chains.simplify(&mut host);
            }
        }
        assert!(barrier.chains.len() <= 10, "{barrier:?}");
    }

    #[test]
    fn agrees_with_sets_of_ancestors() {
        for (reach, most_parents) in [(2, 3), (5, 6), (600, 2)] {
            let mut random = fastrand::Rng::with_seed(1);
            let mut chains = Chains::default();
            let mut commands = Vec::<(Clock, Epoch, BTreeSet<usize>)>::new();
            for index in 0..600_usize {
                let mut clock = Clock::default();
                let mut ancestors = BTreeSet::from([index]);
                let parents = Vec::from_iter(
                    (0..random.usize(..most_parents).min(index))
                        .map(|_| random.usize(index.saturating_sub(reach)..index)),
                );
                for parent in if index % 200 == 199 { Vec::from_iter(0..index) } else { parents } {
                    clock.join(&commands[parent].0);
                    ancestors.extend(&commands[parent].2);
                }
                chains.simplify(&mut clock);
                let epoch = chains.append(&mut clock);
                for (other, (_, epoch, _)) in commands.iter().enumerate() {
                    assert_eq!(clock.knows(*epoch), ancestors.contains(&other));
                }
                commands.push((clock, epoch, ancestors));
            }
        }
    }
}
