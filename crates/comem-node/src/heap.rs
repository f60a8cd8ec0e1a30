//! Giving memory back after a burst of work. glibc keeps what an import or a catch-up has freed,
//! so a node that is idle again would otherwise stay at its peak.

use std::time::Duration;

use tokio::time::sleep;

use crate::Node;

/// Memory is given back once nothing has changed for this long.
const QUIET: Duration = Duration::from_secs(2);
/// Under steady writes it is given back this often all the same.
const MOST_WAITS: usize = 15;

pub(crate) fn start(node: &Node) {
    let mut changes = node.changes();
    node.spawn(async move {
        loop {
            for _ in 0..MOST_WAITS {
                changes.mark_unchanged();
                sleep(QUIET).await;
                if !changes.has_changed().unwrap_or(false) {
                    break;
                }
            }
            let _ = tokio::task::spawn_blocking(release).await;
            if changes.changed().await.is_err() {
                return;
            }
        }
    });
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the standard library has no call for this")]
fn release() {
    // SAFETY: `malloc_trim` takes no pointer, locks each arena itself, and touches only free chunks.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn release() {}
