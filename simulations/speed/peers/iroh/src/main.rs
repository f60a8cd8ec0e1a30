//! One iroh-docs node with its on-disk stores, on loopback. It speaks the line protocol that
//! `simulations/speed/peers.py` describes.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Context, Result, bail};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use iroh::{Endpoint, endpoint::presets, protocol::Router};
use iroh_blobs::{BlobsProtocol, store::fs::FsStore};
use iroh_docs::{
    ContentStatus,
    api::protocol::{AddrInfoOptions, ShareMode},
    engine::LiveEvent,
    protocol::Docs,
};
use iroh_gossip::net::Gossip;
use tokio::io::{AsyncBufReadExt, BufReader};

/// Its stores group the writes that are in flight together.
const WRITES_AT_ONCE: usize = 256;

/// An entry can be read once both it and its content have arrived.
async fn report(events: impl Stream<Item = Result<LiveEvent>>, mut missing: usize) -> Result<()> {
    let (mut events, mut waiting) = (std::pin::pin!(events), HashMap::new());
    while let Some(event) = events.try_next().await? {
        let key = match event {
            LiveEvent::InsertRemote { entry, content_status: ContentStatus::Complete, .. } => {
                Some(entry.key().to_vec())
            }
            LiveEvent::InsertRemote { entry, .. } => {
                waiting.insert(entry.content_hash(), entry.key().to_vec()).and(None)
            }
            LiveEvent::ContentReady { hash } => waiting.remove(&hash),
            _ => None,
        };
        match (key, missing) {
            (None, _) => continue,
            (Some(key), 0) => println!("seen {}", String::from_utf8_lossy(&key)),
            (Some(_), 1) => println!("joined"),
            _ => {}
        }
        missing = missing.saturating_sub(1);
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args().nth(1).context("give a folder")?);
    std::fs::create_dir_all(folder.join("docs"))?;
    let endpoint = Endpoint::builder(presets::Minimal)
        .clear_ip_transports()
        .bind_addr("127.0.0.1:0")?
        .portmapper_config(iroh::endpoint::PortmapperConfig::Disabled)
        .bind()
        .await?;
    let blobs = FsStore::load(folder.join("blobs")).await?;
    let gossip = Gossip::builder().spawn(endpoint.clone());
    let docs = Docs::persistent(folder.join("docs"))
        .spawn(endpoint.clone(), (*blobs).clone(), gossip.clone())
        .await?;
    let _router = Router::builder(endpoint)
        .accept(iroh_blobs::ALPN, BlobsProtocol::new(&blobs, None))
        .accept(iroh_gossip::ALPN, gossip)
        .accept(iroh_docs::ALPN, docs.clone())
        .spawn();
    let (author, own) = (docs.author_default().await?, docs.create().await?);
    println!("ready");

    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["fill", path] => {
                let text = std::fs::read_to_string(path)?;
                let write = |(key, line): (usize, &str)| {
                    own.set_bytes(author, key.to_string(), line.to_owned())
                };
                stream::iter(text.lines().enumerate().map(write))
                    .buffer_unordered(WRITES_AT_ONCE)
                    .try_collect::<Vec<_>>()
                    .await?;
                println!("filled");
            }
            ["write", key, text] => {
                own.set_bytes(author, key.to_owned(), text.to_owned()).await?;
                println!("written");
            }
            ["share"] => println!(
                "ticket {}",
                own.share(ShareMode::Write, AddrInfoOptions::Addresses).await?
            ),
            ["join", ticket, count] => {
                let ((doc, events), count) =
                    (docs.import_and_subscribe(ticket.parse()?).await?, count.parse()?);
                tokio::spawn(async move { (report(events, count).await, doc) });
            }
            _ => bail!("unknown command: {line}"),
        }
    }
    Ok(())
}
