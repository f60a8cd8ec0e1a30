//! Turning one version of a document into the next with as few edits as is cheap to find.

use automerge::{ActorId, Automerge, AutomergeError, ObjId, legacy, transaction::Transactable};
use similar::{Algorithm, capture_diff_slices};

/// Positions count characters, and take the splices before them as done.
#[derive(Debug, PartialEq)]
struct Splice {
    at: usize,
    delete: usize,
    insert: String,
}

/// How many characters two lines share at their start, and then at their end.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let head = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let rest = old.chars().count().min(new.chars().count()) - head;
    (head, old.chars().rev().zip(new.chars().rev()).take(rest).take_while(|(a, b)| a == b).count())
}

/// Pairs each old line of a replaced stretch with a new one, from whichever end keeps more. A line
/// that is left over is paired with nothing.
fn pair_lines<'a>(old: &[&'a str], new: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let count = old.len().max(new.len());
    let pairs = |from_end: bool| {
        let line = |lines: &[&'a str], at: usize| {
            let at = if from_end { (at + lines.len()).checked_sub(count) } else { Some(at) };
            at.and_then(|at| lines.get(at).copied()).unwrap_or_default()
        };
        (0..count).map(|at| (line(old, at), line(new, at))).collect::<Vec<_>>()
    };
    let kept = |pairs: &Vec<(&str, &str)>| {
        pairs
            .iter()
            .map(|(old, new)| shared_ends(old, new))
            .map(|(head, tail)| head + tail)
            .sum::<usize>()
    };
    std::cmp::max_by_key(pairs(true), pairs(false), kept)
}

/// Compares lines, then trims what each changed line shares with its replacement at both ends. No
/// splice reaches from the inside of one line into another, so a line that somebody else inserts
/// meanwhile stays whole. A finer comparison would shred two rewrites of a sentence into each other.
fn splices(old: &str, new: &str) -> Vec<Splice> {
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    let (old, new) = (lines(old), lines(new));
    let (mut at, mut splices) = (0, Vec::<Splice>::new());
    let mut last_end = None;
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        for (before, after) in pair_lines(&old[op.old_range()], &new[op.new_range()]) {
            let length = after.chars().count();
            if before != after {
                let (head, tail) = shared_ends(before, after);
                let delete = before.chars().count() - head - tail;
                let insert = after.chars().take(length - tail).skip(head);
                match splices.last_mut().filter(|_| last_end == Some(at + head)) {
                    Some(last) => {
                        last.delete += delete;
                        last.insert.extend(insert);
                    }
                    None => {
                        splices.push(Splice { at: at + head, delete, insert: insert.collect() })
                    }
                }
                last_end = Some(at + length - tail);
            }
            at += length;
        }
    }
    splices
}

/// The operations by `actor` that turn the text, which reads `old`, into `new`.
pub(super) fn edit(
    document: &Automerge,
    text: &ObjId,
    actor: ActorId,
    old: &str,
    new: &str,
) -> Result<Vec<legacy::Op>, AutomergeError> {
    let mut scratch = document.clone().with_actor(actor);
    let mut transaction = scratch.transaction();
    for splice in splices(old, new) {
        transaction.splice_text(text, splice.at, splice.delete.cast_signed(), &splice.insert)?;
    }
    transaction.commit();
    Ok(scratch.get_last_local_change().map(|change| change.decode().operations).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_lines_that_become_one_are_not_joined_in_the_middle() {
        let expected = [
            Splice { at: 1, delete: 1, insert: "7".into() },
            Splice { at: 4, delete: 5, insert: String::new() },
        ];
        assert_eq!(splices("w8记\nw10记\n", "w7记\n"), expected);
    }

    #[test]
    fn splices_turn_the_old_text_into_the_new() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut text = || {
            (0..rng.usize(..30))
                .map(|_| ['a', 'b', '\n', '\n', '记', '🦀'][rng.usize(..6)])
                .collect::<String>()
        };
        for _ in 0..2000 {
            let (old, new) = (text(), text());
            let mut chars: Vec<char> = old.chars().collect();
            for splice in splices(&old, &new) {
                chars.splice(splice.at..splice.at + splice.delete, splice.insert.chars());
            }
            assert_eq!(String::from_iter(chars), new, "from {old:?}");
        }
    }
}
