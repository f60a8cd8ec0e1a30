//! Which members of a group to stay connected to.
//!
//! A small team is fully connected. In a larger one the members of each group
//! stand in a ring, ordered by key, and each dials the next two that answer.
//! That keeps those who are online connected, whoever is not. Each also dials a
//! few further round, so that news needs only a logarithmic number of hops.

/// The most other members of a team that a node dials all of.
pub const FULL_MESH: usize = 16;

/// Each shortcut reaches this many times as far round the ring as the last.
const SHORTCUT_STEP: usize = 3;

/// The other members of one group, in the order in which they follow this node.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Ring<T> {
    others: Vec<T>,
    is_full: bool,
}

impl<T: Copy + Ord> Ring<T> {
    pub fn new(me: T, members: impl IntoIterator<Item = T>, team_size: usize) -> Self {
        let mut others: Vec<T> = members.into_iter().filter(|member| *member != me).collect();
        others.sort_unstable_by_key(|member| (*member < me, *member));
        others.dedup();
        Self { others, is_full: team_size <= FULL_MESH + 1 }
    }

    /// The members to dial. Those that are down are passed over, yet listed,
    /// so that they are retried and take their place again when they return.
    pub fn neighbours(&self, is_down: impl Fn(T) -> bool) -> Vec<T> {
        if self.is_full {
            return self.others.clone();
        }
        let shortcuts = std::iter::successors(Some(1_usize), |at| at.checked_mul(SHORTCUT_STEP));
        let starts = [0].into_iter().chain(shortcuts).take_while(|at| *at < self.others.len());
        // Those who would dial this node are dialled too, since often only one end knows where the other is.
        let mut chosen: Vec<T> =
            starts.clone().map(|at| self.others[self.others.len() - 1 - at]).collect();
        let mut passed = 0;
        for start in starts {
            for (at, member) in self.others.iter().enumerate().skip(start.max(passed)) {
                chosen.push(*member);
                passed = at + 1;
                if !is_down(*member) {
                    break;
                }
            }
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeSet, VecDeque};

    use super::*;

    /// The links between those who are up, as a list of neighbours per member.
    fn links(up: &[bool]) -> Vec<BTreeSet<usize>> {
        let mut links = vec![BTreeSet::new(); up.len()];
        for me in (0..up.len()).filter(|me| up[*me]) {
            let dialled = Ring::new(me, 0..up.len(), up.len()).neighbours(|peer| !up[peer]);
            for peer in dialled.into_iter().filter(|peer| up[*peer]) {
                links[me].insert(peer);
                links[peer].insert(me);
            }
        }
        links
    }

    fn hops_from(start: usize, links: &[BTreeSet<usize>]) -> Vec<Option<usize>> {
        let mut hops = vec![None; links.len()];
        let mut queue = VecDeque::from([(start, 0)]);
        while let Some((member, distance)) = queue.pop_front() {
            if hops[member].is_none() {
                hops[member] = Some(distance);
                queue.extend(links[member].iter().map(|next| (*next, distance + 1)));
            }
        }
        hops
    }

    #[test]
    fn a_small_team_is_fully_connected() {
        assert!(links(&[true; FULL_MESH + 1]).iter().all(|peers| peers.len() == FULL_MESH));
    }

    #[test]
    fn a_thousand_members_need_few_links_and_few_hops() {
        let links = links(&[true; 1000]);
        assert!(links.iter().all(|peers| peers.len() <= 16));
        assert!(hops_from(0, &links).iter().all(|hops| hops.unwrap() <= 8));
    }

    #[test]
    fn a_small_group_in_a_large_team_is_a_ring_too() {
        let dialled = |group| BTreeSet::from_iter(Ring::new(0, 0..group, 50).neighbours(|_| false));
        assert_eq!(dialled(50), [1, 2, 4, 10, 28, 22, 40, 46, 48, 49].into());
        assert_eq!(dialled(17), [1, 2, 4, 10, 7, 13, 15, 16].into());
    }

    #[test]
    fn both_ends_of_a_link_dial_it() {
        let dialled = |me| Ring::new(me, 0..50, 50).neighbours(|_| false);
        assert!((0..50).all(|me| dialled(me).into_iter().all(|peer| dialled(peer).contains(&me))));
    }

    #[test]
    fn those_who_are_up_stay_connected_whoever_is_down() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let share = random.f32();
            let up: Vec<bool> = (0..random.usize(18..80)).map(|_| random.f32() < share).collect();
            let Some(first) = up.iter().position(|up| *up) else { continue };
            let reached: Vec<bool> =
                hops_from(first, &links(&up)).iter().map(Option::is_some).collect();
            assert_eq!(reached, up);
        }
    }
}
