//! Which commands are sure to have ended before which, on any driver.
//!
//! Commands are strung on *chains* as they end: each joins a chain whose last command surely came before it. An
//! in-order queue thus needs one chain. A clock counts the commands of each chain that are known to have ended.

use smallvec::SmallVec;

/// With more commands side by side than this, some pass for ordered.
const MAX_CHAINS: usize = 256;

/// A command's place on its chain.
#[derive(Clone, Copy, Debug)]
pub struct Epoch {
    chain: usize,
    count: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Clock(SmallVec<[u64; 4]>);

impl Clock {
    pub fn join(&mut self, other: &Self) {
        self.widen(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
    }

    pub fn knows(&self, epoch: Epoch) -> bool {
        self.0.get(epoch.chain).is_some_and(|&count| count >= epoch.count)
    }

    pub fn knows_all(&self, other: &Self) -> bool {
        other.heads().all(|epoch| self.knows(epoch))
    }

    /// Adds a command that has ended to this, the clock of all commands, and to its own clock.
    pub fn append(&mut self, own: &mut Self) -> Epoch {
        let known = self.heads().find(|&head| own.knows(head));
        let shortest = || self.heads().min_by_key(|head| head.count).filter(|_| self.0.len() == MAX_CHAINS);
        let chain = known.or_else(shortest).map_or(self.0.len(), |head| head.chain);
        self.widen(chain + 1);
        own.widen(chain + 1);
        self.0[chain] += 1;
        own.0[chain] = self.0[chain];
        Epoch { chain, count: self.0[chain] }
    }

    fn heads(&self) -> impl Iterator<Item = Epoch> {
        self.0.iter().enumerate().map(|(chain, &count)| Epoch { chain, count })
    }

    fn widen(&mut self, chains: usize) {
        self.0.resize(self.0.len().max(chains), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn agrees_with_sets_of_ancestors() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut all = Clock::default();
        let mut commands = Vec::<(Clock, Epoch, BTreeSet<usize>)>::new();
        for index in 0..MAX_CHAINS {
            let mut clock = Clock::default();
            let mut ancestors = BTreeSet::from([index]);
            for _ in 0..random.usize(..3).min(index) {
                let (earlier, _, its_ancestors) = &commands[random.usize(..index)];
                clock.join(earlier);
                ancestors.extend(its_ancestors);
            }
            let epoch = all.append(&mut clock);
            for (other, (_, epoch, _)) in commands.iter().enumerate() {
                assert_eq!(clock.knows(*epoch), ancestors.contains(&other));
            }
            commands.push((clock, epoch, ancestors));
        }
    }
}
