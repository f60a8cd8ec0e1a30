//! Turning one version of a document into the next with as few edits as is cheap to find.

use automerge::{ActorId, Automerge, AutomergeError, ObjId, legacy, transaction::Transactable};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Positions count characters, and take the splices before them as done.
#[derive(Debug, PartialEq)]
struct Splice {
    at: usize,
    delete: usize,
    insert: String,
}

/// Compares lines, then trims what a replaced stretch shares with its replacement at both ends.
/// A finer comparison would shred two rewrites of one sentence into each other.
fn splices(old: &str, new: &str) -> Vec<Splice> {
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    let chars = |lines: &[&str]| lines.iter().flat_map(|line| line.chars()).collect::<Vec<_>>();
    let (old, new) = (lines(old), lines(new));
    let (mut at, mut splices) = (0, Vec::new());
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (before, after) = (chars(&old[op.old_range()]), chars(&new[op.new_range()]));
        if op.tag() != DiffTag::Equal {
            let head = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
            let tail = before[head..]
                .iter()
                .rev()
                .zip(after[head..].iter().rev())
                .take_while(|(a, b)| a == b)
                .count();
            let insert = after[head..after.len() - tail].iter().collect();
            splices.push(Splice { at: at + head, delete: before.len() - head - tail, insert });
        }
        at += after.len();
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
