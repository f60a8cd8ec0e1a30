//! OpenClaw, in which each workspace gets an agent of its own.
//!
//! Its servers are shared by all its agents, so each is also denied the tools of the other workspaces.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::clients::{self, Machine, Plan, SERVER};
use super::disk::Spot;
use super::piece::{self, Piece};

const HOOK_MANIFEST: &str = include_str!("assets/HOOK.md");
const HOOK_HANDLER: &str = include_str!("assets/openclaw.js");
const MAIN: &str = "main";
/// OpenClaw's own bookkeeping, in a folder that is named like a workspace.
const NOT_AN_AGENT: &str = "attestations";

/// One of OpenClaw's agents.
struct Resident {
    id: String,
    /// Its folder, if that is not one of its own by default.
    workspace: Option<String>,
    /// The keys of the object that holds its `tools`, if it runs at all.
    settings: Option<Vec<String>>,
}

pub fn plan(machine: &Machine, folder: &Path) -> Result<Plan> {
    let file = clients::from_env("OPENCLAW_CONFIG_PATH");
    let file = file.unwrap_or_else(|| folder.join("openclaw.json"));
    let config = piece::registered(&Spot::whole(&file))?.unwrap_or_default();
    let residents = residents(&config, folder);
    // Of those that share a workspace, the first gives its name to their agent and server.
    let owner = |resident: &Resident| {
        let place = |it: &Resident| it.workspace.as_deref().map(|path| expand(machine, path));
        let shares = |other: &&Resident| place(other).is_some() && place(other) == place(resident);
        residents.iter().find(shares).unwrap_or(resident).id.clone()
    };
    let owners: Vec<&str> =
        residents.iter().filter(|it| owner(it) == it.id).map(|it| it.id.as_str()).collect();
    let server = |id: &str| {
        if id == owners[0] { SERVER.to_owned() } else { format!("{SERVER}-{}", slug(id)) }
    };

    let (mut pieces, mut commands) = (Vec::new(), Map::new());
    for resident in &residents {
        let own = owner(resident);
        let context = machine.command(&["context", "--hook", "text"], &agent(&own));
        commands.insert(resident.id.to_lowercase(), context.into());
        let Some(settings) = &resident.settings else { continue };
        let spot = Spot::new(&file, settings).under("tools").under("deny");
        for other in owners.iter().filter(|other| **other != own) {
            pieces.push(Piece::Word { spot: spot.clone(), word: format!("{}__*", server(other)) });
        }
    }
    for id in &owners {
        let spot = Spot::new(&file, &["mcp", "servers", &server(id)]);
        pieces.push(Piece::Server { spot, entry: machine.server(&agent(id)) });
    }
    pieces.push(machine.common_skill());
    let hook = folder.join("hooks").join(SERVER);
    let handler = clients::script(HOOK_HANDLER, &commands.into());
    pieces.push(Piece::File { path: hook.join("handler.js"), text: handler });
    pieces.push(Piece::File { path: hook.join("HOOK.md"), text: HOOK_MANIFEST.into() });
    // Where all hooks are on, naming one would turn the others off.
    let hooks = &config["hooks"]["internal"];
    if hooks["enabled"] != true || hooks["entries"].as_object().is_some_and(|it| !it.is_empty()) {
        let spot = Spot::new(&file, &["hooks", "internal", "entries", SERVER, "enabled"]);
        pieces.push(Piece::Setting { spot, value: true.into() });
    }
    Ok(Plan { agents: owners.into_iter().map(agent).collect(), pieces, hook_advice: None })
}

/// The configured agents with the main one first, then those that only a folder tells of.
fn residents(config: &Value, folder: &Path) -> Vec<Resident> {
    let agents = &config["agents"];
    let keyed = agents["entries"].as_object().into_iter().flatten();
    let keyed = keyed.filter(|(_, it)| it.is_object()).map(|(id, it)| ("entries", id.as_str(), it));
    let listed = agents["list"].as_array().into_iter().flatten();
    let listed = listed.filter_map(|it| Some(("list", it["id"].as_str()?, it)));
    let configured = keyed.chain(listed).map(|(table, id, settings)| Resident {
        id: id.to_owned(),
        workspace: settings["workspace"].as_str().map(str::to_owned),
        settings: Some(["agents", table, id].map(str::to_owned).to_vec()),
    });
    let mut residents: Vec<Resident> = configured.collect();
    if residents.is_empty() {
        let workspace = agents["defaults"]["workspace"].as_str().map(str::to_owned);
        let workspace = workspace.or_else(|| std::env::var("OPENCLAW_WORKSPACE_DIR").ok());
        residents.push(Resident { id: MAIN.into(), workspace, settings: Some(Vec::new()) });
    }
    residents.sort_by_key(|resident| resident.id != MAIN);

    let mut folders: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    folders.sort();
    for path in folders.iter().filter(|path| path.is_dir()) {
        let id = path.file_name().and_then(|name| name.to_str()?.strip_prefix("workspace-"));
        let Some(id) = id.filter(|id| !id.is_empty() && *id != NOT_AN_AGENT) else { continue };
        if !residents.iter().any(|resident| slug(&resident.id) == slug(id)) {
            let workspace = path.to_str().map(str::to_owned);
            residents.push(Resident { id: id.to_owned(), workspace, settings: None });
        }
    }
    residents
}

fn expand(machine: &Machine, path: &str) -> PathBuf {
    path.strip_prefix("~/").map_or_else(|| path.into(), |rest| machine.user.join(rest))
}

fn agent(id: &str) -> String {
    if id == MAIN { "openclaw".to_owned() } else { format!("openclaw-{}", slug(id)) }
}

/// An id as it can stand in the name of an agent or a tool.
fn slug(id: &str) -> String {
    id.to_lowercase().replace(|next: char| !next.is_alphanumeric() && next != '_', "-")
}
