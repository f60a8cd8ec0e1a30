//! Where each client keeps its files, and what set-up puts into them.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::ValueEnum;
use comem_client::Home;
use serde_json::{Value, json};

use super::disk::Spot;
use super::openclaw;
use super::piece::{self, Piece};
use crate::launch;
use crate::output::words;

pub const SERVER: &str = "comem";
const OPENCODE_PLUGIN: &str = include_str!("assets/opencode.js");

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Client {
    #[value(alias = "claude-code")]
    Claude,
    #[value(alias = "codex-cli")]
    Codex,
    Cursor,
    #[value(alias = "gemini-cli")]
    Gemini,
    Opencode,
    Openclaw,
}

/// All that one client needs.
pub struct Plan {
    pub agents: Vec<String>,
    pub pieces: Vec<Piece>,
    /// Why there is no hook among the pieces yet.
    pub hook_advice: Option<&'static str>,
}

/// This user's folders, and the comem that their clients are to start.
pub struct Machine {
    pub user: PathBuf,
    program: String,
    home: String,
}

impl Machine {
    pub fn new(home: &Home) -> Result<Self> {
        let text = |path: &Path| {
            let unusable = || format!("clients cannot take the path {}; move it", path.display());
            path.to_str().map(str::to_owned).with_context(unusable)
        };
        let running = launch::program()?;
        // A package manager's link outlives the versioned file that it leads to.
        let is_running = |found: &PathBuf| found.canonicalize().is_ok_and(|real| real == running);
        let program = on_path("comem").filter(is_running).unwrap_or_else(|| running.clone());
        let user = std::env::home_dir().context("this user has no home folder; set HOME")?;
        Ok(Self {
            user: std::path::absolute(user)?,
            program: text(&program)?,
            home: text(home.path())?,
        })
    }

    /// The folder that an environment variable names, or else `default` in the user's folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        from_env(variable).unwrap_or_else(|| self.user.join(default))
    }

    /// A comem command that needs nothing from its environment, which clients do not pass on.
    pub fn command(&self, words: &[&str], agent: &str) -> Vec<String> {
        let all = [&[self.program.as_str()], words, &["--agent", agent, "--home", &self.home]];
        all.concat().into_iter().map(str::to_owned).collect()
    }

    /// A server's entry in the shape that most clients share.
    pub fn server(&self, agent: &str) -> Value {
        let command = self.command(&["mcp"], agent);
        json!({"command": command[0], "args": command[1..]})
    }

    pub fn skill_source(&self) -> PathBuf {
        Path::new(&self.home).join("skill").join(SERVER)
    }

    pub fn skill(&self, root: &Path) -> Piece {
        Piece::Skill { path: root.join("skills").join(SERVER), source: self.skill_source() }
    }

    /// The skill in the folder that every client but Claude Code reads.
    pub fn common_skill(&self) -> Piece {
        self.skill(&self.user.join(".agents"))
    }

    fn hook_command(&self, client: Client) -> String {
        let command = self.command(&["context", "--hook", client.name()], client.name());
        command.iter().map(|word| words::quoted(word)).collect::<Vec<_>>().join(" ")
    }

    /// With no matcher it runs at start-up, on resuming, and after clearing or compaction.
    fn session_hook(&self, client: Client, file: PathBuf) -> Piece {
        Piece::Hook {
            spot: Spot::new(file, &["hooks", "SessionStart"]),
            item: json!({"hooks": [{"type": "command", "command": self.hook_command(client)}]}),
            blank: "{}\n".into(),
        }
    }
}

impl Client {
    /// Its name on the command line, which is also its agent's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Openclaw => "openclaw",
        }
    }

    /// Its name in the list of agents.
    pub fn product(self) -> &'static str {
        match self {
            Self::Claude => "claude-code",
            Self::Gemini => "gemini-cli",
            other => other.name(),
        }
    }

    /// What the user must still do after a first set-up.
    pub fn next_step(self) -> Option<&'static str> {
        match self {
            Self::Codex => Some("Codex runs a new hook once you have trusted it under /hooks."),
            Self::Gemini => Some("Gemini CLI starts servers only in folders that you trust."),
            Self::Openclaw => Some("Restart OpenClaw's gateway to load the hook."),
            _ => None,
        }
    }

    pub fn is_present(self, machine: &Machine) -> bool {
        self.folder(machine).is_dir()
            || on_path(self.name()).is_some()
            || (self == Self::Claude && claude_file(machine).is_file())
    }

    pub fn folder(self, machine: &Machine) -> PathBuf {
        match self {
            Self::Claude => machine.folder("CLAUDE_CONFIG_DIR", ".claude"),
            Self::Codex => machine.folder("CODEX_HOME", ".codex"),
            Self::Cursor => machine.user.join(".cursor"),
            Self::Gemini => machine.folder("GEMINI_CLI_HOME", "").join(".gemini"),
            Self::Opencode => machine.folder("XDG_CONFIG_HOME", ".config").join("opencode"),
            Self::Openclaw => machine.folder("OPENCLAW_STATE_DIR", ".openclaw"),
        }
    }

    pub fn plan(self, machine: &Machine) -> Result<Plan> {
        let (folder, entry) = (self.folder(machine), machine.server(self.name()));
        let typed = json!({"type": "stdio", "command": entry["command"], "args": entry["args"]});
        let server = |file: PathBuf, table, entry| Piece::Server {
            spot: Spot::new(file, &[table, SERVER]),
            entry,
        };
        let pieces = match self {
            Self::Claude => vec![
                server(claude_file(machine), "mcpServers", typed),
                machine.skill(&folder),
                machine.session_hook(self, folder.join("settings.json")),
            ],
            Self::Codex => vec![
                server(folder.join("config.toml"), "mcp_servers", entry),
                machine.common_skill(),
                machine.session_hook(self, folder.join("hooks.json")),
            ],
            Self::Cursor => vec![
                server(folder.join("mcp.json"), "mcpServers", typed),
                machine.common_skill(),
                Piece::Hook {
                    spot: Spot::new(folder.join("hooks.json"), &["hooks", "sessionStart"]),
                    item: json!({"command": machine.hook_command(self)}),
                    blank: "{\n  \"version\": 1\n}\n".into(),
                },
            ],
            Self::Gemini => vec![
                server(folder.join("settings.json"), "mcpServers", entry),
                machine.common_skill(),
                machine.session_hook(self, folder.join("settings.json")),
            ],
            Self::Opencode => return opencode(machine, &folder),
            Self::Openclaw => return openclaw::plan(machine, &folder),
        };
        Ok(Plan { agents: vec![self.name().to_owned()], pieces, hook_advice: None })
    }
}

fn claude_file(machine: &Machine) -> PathBuf {
    machine.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")
}

fn opencode(machine: &Machine, folder: &Path) -> Result<Plan> {
    let agent = Client::Opencode.name();
    let file = Some(folder.join("opencode.jsonc")).filter(|file| file.exists());
    let file = file.unwrap_or_else(|| folder.join("opencode.json"));
    // Version 2 nests its servers, and also reads the flat table of version 1.
    let nested = piece::registered(&Spot::new(&file, &["mcp", "servers"]))?;
    let is_nested = nested.is_some_and(|table| !table["type"].is_string());
    let keys: &[&str] = if is_nested { &["mcp", "servers", SERVER] } else { &["mcp", SERVER] };
    let entry = json!({"type": "local", "command": machine.command(&["mcp"], agent)});
    let context = machine.command(&["context", "--hook", "text"], agent);
    let mut pieces =
        vec![Piece::Server { spot: Spot::new(file, keys), entry }, machine.common_skill()];
    // With any plugin, OpenCode does not start until it has downloaded this package.
    let is_ready = folder.join("node_modules/@opencode-ai/plugin").is_dir();
    let text = script(OPENCODE_PLUGIN, &context.into());
    pieces.extend(is_ready.then(|| Piece::File { path: folder.join("plugins/comem.js"), text }));
    let advice = "start OpenCode once while online, then run `comem setup` again";
    Ok(Plan { agents: vec![agent.to_owned()], pieces, hook_advice: (!is_ready).then_some(advice) })
}

/// A script with its commands filled in, as a string of JSON that no path can break out of.
pub fn script(template: &str, commands: &Value) -> String {
    template.replace("\"@COMMANDS@\"", &Value::from(commands.to_string()).to_string())
}

pub fn from_env(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

fn on_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let candidates = std::env::split_paths(&folders).map(|folder| folder.join(program));
    candidates.into_iter().find(|file| file.is_absolute() && file.is_file())
}
