//! What every command needs: its options, and a way to its agent's node.

use std::sync::Arc;

use comem_client::{AgentDir, ApiError, Client, ErrorCode, Home, Operation};
use serde::Serialize;
use tokio::sync::OnceCell;

use crate::cli::Global;
use crate::{ask, launch, output};

/// Nothing is made or started until a command asks for it. Clones share their connection.
#[derive(Clone)]
pub struct Context {
    pub home: Home,
    /// The value of `--team`.
    pub team: Option<String>,
    pub json: bool,
    pub yes: bool,
    agent: Option<String>,
    client: Arc<OnceCell<Client>>,
}

impl Context {
    pub fn new(global: Global) -> Result<Self, ApiError> {
        let Global { home, agent, team, json, yes } = global;
        let home = home.map_or_else(Home::from_env, |path| Ok(Home::new(path)))?;
        let agent = agent.or_else(|| std::env::var("COMEM_AGENT").ok());
        let agent = agent.filter(|name| !name.is_empty());
        Ok(Self { home, team, json, yes, agent, client: Arc::default() })
    }

    /// The same options for another agent of the home, or for the person.
    pub fn acting_as(&self, agent: Option<&str>) -> Self {
        Self { agent: agent.map(str::to_owned), client: Arc::default(), ..self.clone() }
    }

    /// The name given by `--agent` or `COMEM_AGENT`.
    pub fn agent_name(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    /// The agent's folder. The person's first command makes the home.
    pub fn agent(&self) -> Result<AgentDir, ApiError> {
        if self.agent.is_none() && self.home.person()?.is_none() {
            return comem_node::create_home(&self.home, None);
        }
        self.home.agent(self.agent_name())
    }

    /// A client of the agent's node, which is started if need be.
    pub async fn client(&self) -> Result<&Client, ApiError> {
        self.client.get_or_try_init(|| async { launch::connect(&self.agent()?).await }).await
    }

    /// Calls the agent's node, starting it again if it has stopped since the last call.
    pub async fn call<Op: Operation>(&self, operation: &Op) -> Result<Op::Output, ApiError> {
        let client = self.client().await?;
        match client.call(operation).await {
            Err(error) if error.code == ErrorCode::Unreachable => {
                launch::connect(&self.agent()?).await?;
                client.call(operation).await
            }
            answer => answer,
        }
    }

    /// The topic for a write: the one `given`, else `COMEM_TOPIC`, else the one bound to this folder.
    pub fn topic(&self, given: Option<String>) -> Result<Option<String>, ApiError> {
        given.map_or_else(|| self.home.current_topic(self.team.as_deref()), |topic| Ok(Some(topic)))
    }

    /// Prints `value` as JSON under `--json`, and otherwise by `for_people`.
    pub fn show<T: Serialize>(&self, value: &T, for_people: impl FnOnce(&T)) -> anyhow::Result<()> {
        if self.json {
            output::json(value)?;
        } else {
            for_people(value);
        }
        Ok(())
    }

    /// Succeeds under `--yes`, or if the person at the terminal agrees.
    pub fn confirm(&self, question: &str) -> Result<(), ApiError> {
        if self.yes || ask::yes_or_no(question)? {
            return Ok(());
        }
        Err(ApiError::failed("cancelled; nothing was changed"))
    }

    /// As [`confirm`](Self::confirm), for a step that loses nothing: a script needs no `--yes` for it.
    pub fn confirm_if_interactive(&self, question: &str) -> Result<(), ApiError> {
        if ask::is_interactive() { self.confirm(question) } else { Ok(()) }
    }
}
