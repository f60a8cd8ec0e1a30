//! Runs the scenarios of `simulations/network`, each in network namespaces of its own.

use std::process::Command;

use crate::support::*;

fn run(scenario: &str) {
    let mut command = Command::new("python3");
    command.arg("-B").arg(repository().join("simulations/network/scenarios.py")).arg(scenario);
    print!("{}", Outcome::of(command.env("COMEM_BIN", binary()), b"").exits(0).stdout);
}

macro_rules! scenarios {
    ($($test:ident => $scenario:literal,)*) => {$(
        #[test]
        #[ignore = "needs network namespaces, iproute2, nftables and Python"]
        fn $test() {
            run($scenario);
        }
    )*};
}

scenarios! {
    members_on_new_addresses_meet_by_mdns_alone => "mdns",
    members_meet_through_presence_without_multicast => "presence",
    a_home_stays_on_loopback_until_it_invites => "quiet",
    a_node_is_back_in_step_after_a_new_address_or_sleep => "roaming",
    nodes_behind_nats_join_through_a_relay_and_go_direct => "nat",
    nodes_behind_symmetric_nats_sync_through_the_relay => "symmetric_nat",
    five_nodes_converge_under_delay_and_loss => "lossy",
}
