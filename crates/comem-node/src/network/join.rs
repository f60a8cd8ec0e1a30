//! Redeeming a ticket.

use std::time::Duration;

use comem_client::network::{Join, Joined};
use comem_client::{ApiError, build};
use comem_core::{AgentKey, InviteRefusal, Notice, Pass, Ticket, WriteError};
use comem_net::PeerKey;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::level::Round;
use super::plan::active_members;
use super::{home, net, net_for_outside, parse_kept, peers, plan, timeout};
use crate::errors::OrApiError;
use crate::{Node, members, sponsoring, when};

const PATIENCE: Duration = Duration::from_secs(20);
/// This machine's clock may be wrong, so the inviter is asked even about a ticket that seems expired.
const PATIENCE_IF_EXPIRED: Duration = Duration::from_secs(3);

type Verdict = Result<(), InviteRefusal>;

#[derive(Default)]
pub(super) struct Joining {
    turn: tokio::sync::Mutex<()>,
    current: Mutex<Option<(Pass, Option<oneshot::Sender<Verdict>>)>>,
}

impl Joining {
    /// The pass of the ticket that is being redeemed.
    pub fn pass(&self) -> Option<Pass> {
        self.current.lock().as_ref().map(|(pass, _)| pass.clone())
    }

    pub fn notice(&self, notice: &Notice) {
        let (team, verdict) = match notice {
            Notice::Joined { team, .. } => (*team, Ok(())),
            Notice::JoinRefused { team, refusal } => (*team, Err(*refusal)),
            _ => return,
        };
        if let Some((pass, waiter)) = &mut *self.current.lock()
            && pass.team == team
            && let Some(waiter) = waiter.take()
        {
            waiter.send(verdict).ok();
        }
    }
}

/// Ends an attempt, also when the client goes away.
struct Attempt<'a> {
    node: &'a Node,
    inviter: AgentKey,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let inviter = self.inviter;
        self.node.submit(move |writer| writer.syncer.cancel_join(inviter));
        *self.node.network().joining.current.lock() = None;
        plan::refresh(self.node);
    }
}

pub(super) async fn join(node: Node, request: Join) -> Result<Joined, ApiError> {
    let ticket =
        request.ticket.parse::<Ticket>().map_err(|error| ApiError::invalid(error.to_string()))?;
    let (Pass { team, inviter, .. }, patience) = (ticket.pass.clone(), timeout(request.timeout)?);
    let own = node
        .dir()
        .home()
        .agents()?
        .iter()
        .filter_map(|dir| crate::home::identity(dir).ok())
        .any(|it| it.key() == inviter);
    if own {
        return Err(ApiError::invalid(
            "this ticket was made in this home; run `comem join` on the other machine",
        ));
    }
    if !node.dir().is_person() && (ticket.device || request.agents.is_some()) {
        return Err(ApiError::forbidden(
            "only the person joins for the whole home; run this without --agent",
        ));
    }
    if ticket.device && has_other_devices(&node, team) {
        return Err(ApiError::conflict(
            "this home already shares `personal` with other devices, which joining would cut off; \
             invite the new machine from here instead, or `comem member remove` them first",
        ));
    }
    let _turn = node.network().joining.turn.lock().await;
    if request.agents.is_some() || !node.view().shares(inviter, team, None) {
        sponsoring::choose_agents(&node, team, request.agents.as_deref()).await?;
    }
    redeem(&node, ticket, patience).await?;
    home::open(&node).await?;
    sponsoring::settle(&node).await?;

    let mut round = Round::begin(&node, Some(team)).await?;
    while !round.is_level_with(inviter) && !round.is_stalled() {
        round.look().await?;
    }
    // Catching up can finish the move into another device's personal team.
    sponsoring::settle(&node).await?;

    let view = node.view();
    let (team, me) =
        view.team(team).zip(view.membership(team)).ok_or(WriteError::UnknownTeam).api()?;
    let agents = active_members(team).filter(|member| member.rank.sponsor() == Some(me.key));
    let [read, write] = members::patterns(&me.rights);
    Ok(build!(Joined {
        team: team.name.clone(),
        name: team.roster.name_of(me.key),
        inviter: team.roster.name_of(inviter),
        rank: members::rank(me.rank),
        read,
        write,
        agents: agents.map(|member| member.name.clone()).collect(),
        entries: view.topics(team.id).map(|(_, set)| set.entries).sum(),
        caught_up: round.is_level_with(inviter),
    }))
}

fn has_other_devices(node: &Node, joining: comem_core::TeamId) -> bool {
    let view = node.view();
    let own = view
        .team_named(crate::PERSONAL)
        .filter(|own| own.id != joining && own.roster.is_active(node.key()));
    own.is_some_and(|own| {
        active_members(own).any(|it| it.key != node.key() && it.rank.sponsor().is_none())
    })
}

async fn redeem(node: &Node, ticket: Ticket, patience: Option<Duration>) -> Result<(), ApiError> {
    let (net, inviter) = (net_for_outside(node)?, ticket.pass.inviter);
    let seems_expired = ticket.pass.expires <= when::now();
    let (waiter, verdict) = oneshot::channel();
    *node.network().joining.current.lock() = Some((ticket.pass.clone(), Some(waiter)));
    let _attempt = Attempt { node, inviter };

    let addresses = parse_kept(&ticket.addresses);
    node.write(move |writer| {
        writer.syncer.join(writer.replica, writer.now, ticket);
        Ok(())
    })
    .await?;
    plan::refresh(node);
    net.suggest(PeerKey(inviter.0), addresses);

    let patience = patience.unwrap_or(if seems_expired { PATIENCE_IF_EXPIRED } else { PATIENCE });
    match tokio::time::timeout(patience, verdict).await {
        Ok(Ok(verdict)) => verdict.map_err(refused),
        _ if seems_expired => Err(refused(InviteRefusal::Expired)),
        _ => Err(unreachable(node, inviter).await?),
    }
}

fn refused(refusal: InviteRefusal) -> ApiError {
    match refusal {
        InviteRefusal::NotAdmin => ApiError::forbidden(refusal.to_string()),
        _ => ApiError::invalid(refusal.to_string()),
    }
}

async fn unreachable(node: &Node, inviter: AgentKey) -> Result<ApiError, ApiError> {
    let status = net(node)?.status().await;
    let failure = status
        .peers
        .iter()
        .find(|peer| peer.key.0 == inviter.0)
        .and_then(|peer| peer.failure.as_ref());
    let why = failure.map_or_else(
        || "it does not answer; check that its node is running".to_owned(),
        peers::explain,
    );
    Ok(ApiError::failed(format!(
        "cannot reach the inviter: {why}. The ticket is still usable. If the inviter is behind a NAT and this machine is \
         not, join again with --timeout 300, and meanwhile run `comem peer add` there with this machine's address"
    )))
}
